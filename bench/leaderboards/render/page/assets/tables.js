// Sorting and filtering.

function compare(a, b) {
  const gap = Number(a) - Number(b);
  return Number.isNaN(gap) ? a.localeCompare(b, "en", { numeric: true }) : gap;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.sort;
  for (const other of all("[aria-sort]", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);

  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const rows = [...table.tBodies[0].rows];
  const sign = order === "ascending" ? 1 : -1;
  const known = rows.filter(value).sort((a, b) => sign * compare(value(a), value(b)));
  // Rows without a score stay last in both directions.
  table.tBodies[0].append(...known, ...rows.filter((row) => !value(row)));
}

for (const heading of all(".sortable [data-sort]")) {
  const button = document.createElement("button");
  button.append(...[...heading.childNodes].filter((node) => node.nodeName !== "SMALL"));
  heading.prepend(button);
  heading.addEventListener("click", () => sortBy(heading));
}

// A term must start a word, or "frozen" would also find "unfrozen".
function matches(text, term) {
  for (let at = text.indexOf(term); at >= 0; at = text.indexOf(term, at + 1)) {
    if (at === 0 || !/[\p{L}\p{N}]/u.test(text[at - 1])) return true;
  }
  return false;
}

function clearFilterOf(row) {
  const box = row.closest(".block").querySelector(".filter input");
  box.value = "";
  box.dispatchEvent(new Event("input"));
}

for (const filter of all(".filter")) {
  const box = filter.querySelector("input");
  const rows = all("[data-row]", filter.closest(".block"));
  const apply = () => {
    const terms = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) {
      row.hidden = !terms.every((term) => matches(row.dataset.row.toLowerCase(), term));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    filter.querySelector("output").value = terms.length ? `${shown} of ${rows.length} rows` : "";
  };
  box.addEventListener("input", () => {
    choose({ [box.name]: box.value ? [box.value] : [] });
    apply();
  });
  watch(() => {
    box.value = choices.get(box.name) ?? "";
    apply();
  });
}

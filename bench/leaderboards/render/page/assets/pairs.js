// The pair picker. pair_picker.py writes its data.

// Format as wording.number does. Python rounds an exact half to even, and toFixed does not.
function number(value, signed = false) {
  const size = Math.abs(value);
  const half = (size * 16) % 2 === 1;
  const digits = (half ? Math.round(size * 500) / 500 : size).toFixed(3).replace(/^0/, "");
  return (value < -1e-12 ? "-" : signed ? "+" : "") + digits;
}

function setUpPicker(picker) {
  const { rows, pairs, texts, claims, options } = JSON.parse(picker.firstElementChild.textContent);
  const names = rows.map((row) => row.name);
  const menus = all("select", picker);
  for (const menu of menus) menu.append(...names.map((name) => new Option(name, name)));
  const picked = () => menus.map((menu, place) => choices.get(menu.name) ?? names[place]);

  function write(values) {
    for (const place of all("[data-show]", picker)) {
      place.textContent = values[place.dataset.show] ?? "";
    }
  }

  function show() {
    const [a, b] = picked();
    const [i, j] = [names.indexOf(a), names.indexOf(b)];
    [menus[0].selectedIndex, menus[1].selectedIndex] = [i, j];
    const cells = (pairs[i]?.[j] ?? []).map((place) => texts[place]);
    const [gap, low, high, remark, verdict, p, plannedVerdict, plannedP] = cells;
    picker.querySelector(".card").className = `card ${verdict ?? ""}`;
    for (const part of all(".tested", picker)) part.hidden = !verdict;
    for (const part of all(".planned", picker)) part.hidden = !plannedVerdict;
    if (!verdict) {
      const lacking = "The address names a row that has no score on this board. Pick another.";
      write({ claim: i < 0 || j < 0 ? lacking : "Pick two different rows." });
      return;
    }
    const equals = (text) => text && (text.startsWith("<") ? text.replace("<", "< ") : `= ${text}`);
    write({
      a, b, gap, remark, verdict, plannedVerdict,
      claim: `${claims[verdict].replace(/\{(.)\}/g, (_, key) => ({ a, b })[key])}.`,
      interval: `${low} to ${high}`,
      p: equals(p),
      plannedP: equals(plannedP),
      command: ["bench compare BOARD", rows[i].quoted, rows[j].quoted, ...options].join(" "),
    });
    all("tbody tr", picker).forEach(({ cells }, task) => {
      const [first, second] = [rows[i].tasks[task], rows[j].tasks[task]];
      cells[1].textContent = number(first);
      cells[2].textContent = number(second);
      cells[3].textContent = number(first - second, true);
    });
  }

  function pick(a, b, visit = false) {
    choose({ a: [a], b: [b] }, { anchor: "#pairs", visit });
    show();
  }

  menus.forEach((menu, place) => menu.addEventListener("change", () => {
    const both = picked();
    both[place] = menu.value;
    pick(...both);
  }));
  picker.querySelector(".swap").addEventListener("click", () => pick(...picked().reverse()));
  document.querySelector(".matrix tbody").addEventListener("click", ({ target }) => {
    if (!target.matches("td[class]")) return;
    pick(names[target.parentElement.sectionRowIndex], names[target.cellIndex - 1], true);
    picker.parentElement.scrollIntoView();
  });
  watch(show);
}

all("#picker").forEach(setUpPicker);

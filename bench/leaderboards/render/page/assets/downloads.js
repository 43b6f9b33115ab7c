// Saving a table as CSV, or a chart as SVG, as the reader has sorted, filtered or picked it.

function csvCell(cell) {
  const words = [...cell.childNodes].map((node) => node.textContent);
  let text = words.join(" ").replace(/\s+/g, " ").trim();
  // The apostrophe stops a spreadsheet running a name as a formula, or reading 1-5 as a date.
  if (/^[=+\-@]|^\d+-\d+$/.test(text) && Number.isNaN(Number(text))) text = `'${text}`;
  return /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function asCsv(block) {
  const tables = all("table", block).map((table) => {
    const rows = [...table.rows].filter((row) => !row.hidden);
    const lines = rows.map((row) => [...row.cells].filter((cell) => !cell.matches(".plot")));
    if (table.caption) lines.unshift([table.caption]);
    return lines.map((cells) => `${cells.map(csvCell).join(",")}\n`).join("");
  });
  return new Blob(["\ufeff", tables.join("\n")], { type: "text/csv" });
}

const PAINT = [
  "fill", "stroke", "stroke-width", "stroke-dasharray", "marker-start", "marker-mid", "marker-end",
  "font-size", "text-anchor",
];

// Copy a drawing without its hidden lines, with the style sheet's values as attributes.
function painted(original) {
  const copy = original.cloneNode(!original.children.length);
  const style = getComputedStyle(original);
  for (const name of PAINT) copy.setAttribute(name, style.getPropertyValue(name));
  const shown = [...original.children].filter((each) => !each.matches("[data-line]:not([class^=line])"));
  copy.append(...shown.map(painted));
  return copy;
}

function asSvg(chart) {
  const make = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const sheet = make("svg", { "font-family": "sans-serif", "font-size": 11 });
  const write = (words, x, y, room, weight = "normal") => {
    const size = Math.min(11, (1.7 * room) / words.length);
    sheet.append(make("text", { x, y, "font-size": size, "font-weight": weight }));
    sheet.lastChild.textContent = words;
  };
  const place = (drawing, x, y) => {
    const { width, height } = drawing.viewBox.baseVal;
    sheet.append(make("svg", { x, y, width, height, overflow: "visible" }));
    sheet.lastChild.append(...painted(drawing).children);
  };

  const figures = all("figure", chart);
  const { width, height } = figures[0].querySelector("svg").viewBox.baseVal;
  const columns = Math.min(figures.length, Math.floor(840 / width));
  const whole = Math.max(520, columns * (width + 10) + 10);
  document.documentElement.classList.add("light");
  sheet.append(make("rect", { width: "100%", height: "100%", fill: "white" }));
  sheet.append(painted(document.querySelector("#markers defs")));
  // A figure travels alone, so it must say by itself what its numbers are.
  let y = 20;
  write(chart.dataset.title, 10, y, whole, "bold");
  for (const line of chart.dataset.about.match(/\S.{0,79}(?=\s|$)|\S+/g) ?? []) {
    write(line, 10, (y += 15), whole);
  }
  for (const key of all(".legend li", chart).filter((key) => key.children[1].textContent)) {
    place(key.children[0], 10, (y += 16) - 8);
    write(key.children[1].textContent, 50, y + 2, whole - 60);
  }
  figures.forEach((figure, index) => {
    const left = 10 + (index % columns) * (width + 10);
    const top = y + 16 + Math.floor(index / columns) * (height + 26);
    write(figure.querySelector("figcaption")?.textContent ?? "", left, top + 12, width, "bold");
    place(figure.querySelector("svg"), left, top + 18);
  });
  document.documentElement.classList.remove("light");
  const tall = y + 16 + Math.ceil(figures.length / columns) * (height + 26);
  sheet.setAttribute("viewBox", `0 0 ${whole} ${tall}`);
  return new Blob([new XMLSerializer().serializeToString(sheet)], { type: "image/svg+xml" });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-save]");
  if (!button) return;
  const { save, name } = button.dataset;
  const link = document.createElement("a");
  link.href = URL.createObjectURL({ csv: asCsv, svg: asSvg }[save](button.closest(".block")));
  link.download = `${document.querySelector("h1").dataset.name}-${name}.${save}`;
  link.click();
  setTimeout(URL.revokeObjectURL, 60000, link.href);
});

// Each line of a chart's legend is a menu of what to draw in that style.

for (const chart of all(".chart:has(select)")) {
  const names = JSON.parse(chart.dataset.choices);
  const key = chart.dataset.chart;
  const menus = all("select", chart);
  const lines = all("[data-line]", chart);

  const show = () => {
    const wanted = choices.has(key) ? choices.getAll(key) : names;
    const picked = menus.map((_, place) => names.indexOf(wanted[place]));
    // A line has one style, so a name that the address repeats counts once.
    const drawn = picked.map((line, place) => (picked.indexOf(line) === place ? line : -1));
    menus.forEach((menu, place) => {
      menu.selectedIndex = drawn[place] + 1;
      menu.previousElementSibling.textContent = menu.value;
    });
    for (const line of lines) {
      const place = drawn.indexOf(Number(line.dataset.line));
      const style = place < 0 ? "" : `line-${place + 1}`;
      if (line.classList.value !== style) line.classList.value = style;
    }
  };

  for (const menu of menus) {
    menu.append(new Option("None", ""), ...names.map((name) => new Option(name, name)));
    menu.addEventListener("change", () => {
      // The menu that had this line takes the one that is given up.
      const before = menu.previousElementSibling.textContent;
      const taken = (other) => other !== menu && menu.value && other.value === menu.value;
      choose({ [key]: menus.map((other) => (taken(other) ? before : other.value)) });
      show();
    });
  }
  watch(show);
}

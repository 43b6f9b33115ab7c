"use strict";
const list = document.getElementById("mistakes");
const form = document.getElementById("filters");
const more = document.getElementById("more");
const selects = [...form.querySelectorAll("select")];
const items = [...list.children].map((element) => ({ ...element.dataset, element }));
const atOnce = Number(list.dataset.atOnce);
const figure = (count) => count.toLocaleString("en");
let limit = atOnce;
let notes;

// The items that pass every filter but `ignored`.
function passing(ignored) {
  const wanted = selects.filter((each) => each !== ignored && each.value).map((each) => [each.name, each.value]);
  if (form.elements.doubted.checked) wanted.push(["doubted", ""]);
  return items.filter((item) => wanted.every(([name, value]) => item[name] === value));
}

// Offer the values that the other filters leave, the most frequent first.
function fillOptions(select) {
  const { name, value: chosen } = select;
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const item of passing(select)) counts.set(item[name], (counts.get(item[name]) ?? 0) + 1);
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  const options = sorted.map(([value, count]) => new Option(`${value} (${figure(count)})`, value));
  select.replaceChildren(new Option("All", ""), ...options);
  select.value = chosen;
}

function show() {
  const found = passing();
  const shown = new Set(found.slice(0, limit));
  for (const item of items) item.element.toggleAttribute("hidden", !shown.has(item));
  form.querySelector("output").value = `${figure(found.length)} of ${figure(items.length)}`;
  more.hidden = found.length <= limit;
  more.textContent = `Show more (${figure(found.length - limit)} left)`;
}

function filter() {
  limit = atOnce;
  selects.forEach(fillOptions);
  show();
}

form.addEventListener("change", filter);
more.addEventListener("click", () => {
  limit *= 2;
  show();
});
list.addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  notes ??= JSON.parse(document.getElementById("notes").textContent);
  // Offsets count code points, and a string's indices do not.
  const characters = [...notes[target.dataset.note]];
  const text = target.closest("li").querySelector(".text");
  text.prepend(characters.slice(0, target.dataset.start).join(""));
  text.append(characters.slice(target.dataset.end).join(""));
  text.className = "text";
  target.remove();
});
filter();
form.hidden = false;

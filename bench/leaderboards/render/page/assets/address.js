"use strict";
// The reader's choices live in the address's query, so a link, a reload and Back all show the same.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const views = [];
let choices = new URLSearchParams(location.search);

document.documentElement.classList.add("scripts");

// Show `view` now, and again whenever the browser moves through its history.
function watch(view) {
  views.push(view);
  view();
}

// Store `changes`, which map keys to lists of values. With `visit`, Back undoes them.
function choose(changes, { anchor = location.hash, visit = false } = {}) {
  for (const [key, values] of Object.entries(changes)) {
    choices.delete(key);
    for (const value of values) choices.append(key, value);
  }
  const address = new URL(location.href);
  address.search = choices;
  address.hash = anchor;
  try {
    history[visit ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address. The choice holds all the same.
  }
}

// Not every browser opens the closed section that a link points into, and a filter may hide it.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  const section = target?.closest("details");
  if (!section || (section.open && !section.hidden)) return;
  if (section.hidden) clearFilterOf(section);
  section.open = true;
  target.scrollIntoView();
}

function restore() {
  choices = new URLSearchParams(location.search);
  for (const view of views) view();
  reveal();
}

addEventListener("popstate", restore);
addEventListener("pageshow", restore);

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details:not([open])");
  for (const section of openedForPrint) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of openedForPrint) section.open = false;
});

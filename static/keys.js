// Triage by keyboard.

import { dropEdit, lendTick, move, toggleAll, toggleCurrent } from "./rows.js";

/** @type {Record<string, string[]>} The fields that each key leads to. */
const FIELDS = { t: ["ticket"], a: ["assignee", "owner"], n: ["note"], s: ["snooze", "revisit"] };

/** @param {string[]} names */
function edit(names) {
  const fields = [...document.querySelectorAll("input")];
  const field = fields.find((input) => names.includes(input.name) && input.closest(".field"));
  lendTick();
  field?.focus();
}

/** @type {Record<string, () => void>} */
const ACTIONS = {
  j: () => move(1),
  k: () => move(-1),
  x: toggleCurrent,
  "*": toggleAll,
  u: () => document.getElementsByName("undo")[0]?.click(),
  "/": () => document.getElementById("find")?.focus(),
  "?": () => document.querySelector("dialog")?.showModal(),
};

if (document.querySelector(".presenting")) {
  for (const [key, relation] of [
    ["ArrowLeft", "prev"],
    ["ArrowRight", "next"],
  ]) {
    ACTIONS[key] = () => [...document.links].find((link) => link.rel === relation)?.click();
  }
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")?.open)
    return;
  if (
    target instanceof HTMLElement &&
    target.matches("input:not([type=checkbox]), textarea, select")
  ) {
    if (key === "Escape") {
      target.blur();
      dropEdit();
    }
    return;
  }
  const action = key in FIELDS ? () => edit(FIELDS[key]) : ACTIONS[key];
  if (action) {
    event.preventDefault();
    action();
  }
});

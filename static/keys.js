// Triage by keyboard. The current row is the one that last had the focus.

/** @type {Record<string, string[]>} The fields that each key leads to. */
const FIELDS = { t: ["ticket"], a: ["assignee", "owner"], n: ["note"], s: ["snooze", "revisit"] };

const boxes = [...document.querySelectorAll("input")].filter(
  (input) => input.name === "id" && input.type === "checkbox",
);
/** @type {HTMLInputElement | undefined} */
let current;

/** @param {HTMLInputElement | undefined} box */
function moveTo(box) {
  current?.closest("tr")?.classList.remove("current");
  current = box;
  box?.closest("tr")?.classList.add("current");
}

/** @param {number} step */
function move(step) {
  const index = current ? boxes.indexOf(current) + step : 0;
  moveTo(boxes[Math.max(0, Math.min(boxes.length - 1, index))]);
  const link = current?.closest("tr")?.querySelector("a");
  link?.focus({ preventScroll: true });
  link?.scrollIntoView({ block: "center" });
}

/** @param {string[]} names */
function edit(names) {
  const fields = [...document.querySelectorAll("input")];
  const field = fields.find((input) => names.includes(input.name) && input.closest(".field"));
  if (current && !boxes.some((box) => box.checked)) current.checked = true;
  field?.focus();
}

/** @type {Record<string, () => void>} */
const ACTIONS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => current?.click(),
  "*": () => {
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  },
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

document.addEventListener("focusin", ({ target }) => {
  const row = target instanceof Element ? target.closest("tr") : null;
  const box = boxes.find((own) => row?.contains(own));
  if (box) moveTo(box);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")?.open)
    return;
  if (
    target instanceof HTMLElement &&
    target.matches("input:not([type=checkbox]), textarea, select")
  ) {
    if (key === "Escape") target.blur();
    return;
  }
  const action = key in FIELDS ? () => edit(FIELDS[key]) : ACTIONS[key];
  if (action) {
    event.preventDefault();
    action();
  }
});

if (document.querySelector("[data-starts-on-row]")) moveTo(boxes[0]);

export {};

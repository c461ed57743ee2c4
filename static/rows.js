// The rows of a list that can be ticked: which one is current, and which an edit is for.

const PLACE = "gfxtriage-place";
const ROWS_NAMED = 2;

const boxes = [...document.querySelectorAll("input")].filter(
  (input) => input.name === "id" && input.type === "checkbox",
);
/** Takes the rows of all pages. */
const allMatching = [...document.querySelectorAll("input")].find((input) => input.name === "all");
allMatching?.addEventListener("change", () => nameSelection());
/** @type {HTMLInputElement | undefined} */
let current;
/** @type {HTMLInputElement | undefined} Ticked only so that an edit is for the current row. */
let lent;
let wasSent = false;

/** @param {HTMLInputElement} box */
function nameOf(box) {
  return box.closest("tr")?.querySelector("a")?.textContent?.trim() ?? "";
}

/** Has the bar of fields say what it will change. */
function nameSelection() {
  const output = document.querySelector("output");
  const noun = output?.dataset.selection;
  if (!output || !noun) return;
  if (allMatching?.checked) {
    output.textContent = `all ${allMatching.dataset.count} ${noun}s that fit the filters`;
    return;
  }
  const names = boxes.filter((box) => box.checked).map(nameOf);
  const quoted = names.slice(0, ROWS_NAMED).map((name) => `“${name}”`);
  if (names.length > ROWS_NAMED) quoted.push(`${names.length - ROWS_NAMED} more`);
  const count = names.length === 1 ? `1 ${noun}` : `${names.length} ${noun}s`;
  output.textContent = names.length ? `${count}: ${quoted.join(", ")}` : `the ticked ${noun}s`;
}

/** With no row ticked, an edit is for the current one. */
export function lendTick() {
  if (current && !boxes.some((box) => box.checked)) {
    lent = current;
    lent.checked = true;
  }
  nameSelection();
}

function takeTickBack() {
  if (lent) lent.checked = false;
  lent = undefined;
  nameSelection();
}

/** Ends an edit of the current row, whose text must not go to the next one. */
export function dropEdit() {
  if (lent) emptyBar();
  takeTickBack();
}

function emptyBar() {
  for (const field of document.querySelectorAll("input")) {
    if (field.matches(".bulk .field input")) field.value = "";
  }
}

/** @param {HTMLInputElement | undefined} box */
function moveTo(box) {
  if (box !== current) takeTickBack();
  current?.closest("tr")?.classList.remove("current");
  current = box;
  box?.closest("tr")?.classList.add("current");
}

/** @param {number} step */
export function move(step) {
  const index = current ? boxes.indexOf(current) + step : 0;
  moveTo(boxes[Math.max(0, Math.min(boxes.length - 1, index))]);
  const link = current?.closest("tr")?.querySelector("a");
  link?.focus({ preventScroll: true });
  link?.scrollIntoView({ block: "center" });
}

export function toggleCurrent() {
  takeTickBack();
  current?.click();
}

export function toggleAll() {
  takeTickBack();
  const areAllTicked = boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = !areAllTicked;
  nameSelection();
}

/**
 * @typedef {object} Place
 * @property {string} path
 * @property {string[]} rows The current one, and then those that would take its place.
 * @property {number} top Of the current row, in the window.
 * @property {boolean} isLent
 */

/** An edit loads the page anew, perhaps without the current row. */
function rememberPlace() {
  if (!current) return;
  const index = boxes.indexOf(current);
  const nearestFirst = [...boxes.slice(index), ...boxes.slice(0, index).reverse()];
  /** @type {Place} */
  const place = {
    path: location.pathname,
    rows: nearestFirst.map((box) => box.value),
    top: current.getBoundingClientRect().top,
    isLent: lent !== undefined,
  };
  sessionStorage.setItem(PLACE, JSON.stringify(place));
}

/** @returns {boolean} Whether there was a place to go back to. */
function returnToPlace() {
  /** @type {Place | null} */
  const place = JSON.parse(sessionStorage.getItem(PLACE) ?? "null");
  sessionStorage.removeItem(PLACE);
  if (place?.path !== location.pathname) return false;
  const box = place.rows.map((id) => boxes.find((own) => own.value === id)).find(Boolean);
  if (!box) return false;
  moveTo(box);
  // A refused form comes back with its ticks.
  if (place.isLent && box.checked) lent = box;
  const scroll = () => scrollBy(0, box.getBoundingClientRect().top - place.top);
  scroll();
  // The browser scrolls to the address's fragment once the page has loaded.
  addEventListener("load", () => requestAnimationFrame(scroll));
  return true;
}

document.addEventListener("focusin", ({ target }) => {
  const row = target instanceof Element ? target.closest("tr") : null;
  const box = boxes.find((own) => row?.contains(own));
  if (box) moveTo(box);
  // The row that a refused edit was for may be gone, and the next must not take its place.
  if (target instanceof Element && target.closest(".bulk:not(.refused)")) lendTick();
});
document.addEventListener("change", ({ target }) => {
  if (target === lent) lent = undefined;
  nameSelection();
});
document.addEventListener("submit", ({ target }) => {
  if (!(target instanceof HTMLFormElement) || target.method !== "post") return;
  wasSent = true;
  rememberPlace();
});
// Back can bring the page as it was left, with the tick and the text of an edit that has been made.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || !wasSent) return;
  wasSent = false;
  emptyBar();
  takeTickBack();
});

if (!returnToPlace() && document.querySelector("[data-starts-on-row]")) moveTo(boxes[0]);
nameSelection();

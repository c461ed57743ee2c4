// Shows what a word means, on hover and on focus. Without this file, the browser shows it on hover.

const EXPLAINED = "main :is(.term, .mark, .tiles a, .sort)[title]";
const GAP = 4;

const tip = document.createElement("div");
tip.className = "tip";
tip.role = "tooltip";
tip.hidden = true;
document.querySelector("main")?.append(tip);

/** @param {HTMLElement} word */
function show(word) {
  tip.textContent = word.ariaDescription;
  tip.hidden = false;
  tip.style.left = "0";
  const { left, top, bottom } = word.getBoundingClientRect();
  const fitsBelow = bottom + GAP + tip.offsetHeight < innerHeight;
  const furthestLeft = document.documentElement.clientWidth - tip.offsetWidth - GAP;
  tip.style.left = `${Math.max(GAP, Math.min(left, furthestLeft))}px`;
  tip.style.top = `${fitsBelow ? bottom + GAP : top - GAP - tip.offsetHeight}px`;
}

function hide() {
  tip.hidden = true;
}

/** @type {Set<string>} Each meaning is one stop of the Tab key, however often its word stands. */
const reachable = new Set();

for (const word of document.querySelectorAll(EXPLAINED)) {
  if (!(word instanceof HTMLElement) || word.title === "") continue;
  const isInControl = word.closest("a, summary") !== null;
  if (!isInControl && !reachable.has(word.title)) word.tabIndex = 0;
  reachable.add(word.title);
  word.ariaDescription = word.title;
  // An empty title keeps the browser's own tip away.
  word.title = "";
  for (const target of [word, word.closest("summary")]) {
    target?.addEventListener("focus", () => show(word));
    target?.addEventListener("blur", hide);
  }
  word.addEventListener("pointerenter", () => show(word));
  word.addEventListener("pointerleave", hide);
}

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") hide();
});
document.addEventListener("wheel", hide, { passive: true });
document.addEventListener("touchmove", hide, { passive: true });

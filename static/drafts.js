// Sending one form loads the page anew. What is typed in its other forms must outlast that.

const DRAFTS = "gfxtriage-drafts";

// The bar of a list is left out: its text is for whichever rows are ticked.
const fields = [...document.querySelectorAll("input")].filter((input) =>
  input.matches("form.actions[method=post] .field input:not([type=file])"),
);

/**
 * @param {HTMLInputElement} field
 * @returns {string} The same on the next page, wherever the field then stands.
 */
function keyOf(field) {
  const form = new FormData(field.form ?? undefined);
  const place = ["at", "of", "subject"].map((name) => form.get(name));
  return JSON.stringify([location.pathname, ...place, field.name]);
}

/** @param {SubmitEvent} event */
function keepDrafts(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  const typed = fields.filter((field) => field.form !== form && field.value !== field.defaultValue);
  if (typed.length > 0 && form.dataset.warning && !confirm(form.dataset.warning)) {
    event.preventDefault();
    return;
  }
  const drafts = Object.fromEntries(typed.map((field) => [keyOf(field), field.value]));
  sessionStorage.setItem(DRAFTS, JSON.stringify(drafts));
}

function restoreDrafts() {
  /** @type {Record<string, string>} */
  const drafts = JSON.parse(sessionStorage.getItem(DRAFTS) ?? "{}");
  sessionStorage.removeItem(DRAFTS);
  if (Object.keys(drafts).length === 0) return;
  for (const field of fields) {
    const draft = drafts[keyOf(field)];
    if (draft === undefined) continue;
    field.value = draft;
    field.closest("details")?.setAttribute("open", "");
  }
}

document.addEventListener("submit", keepDrafts);
restoreDrafts();

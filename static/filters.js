// Applies a filter as soon as it changes. Without this file, each form has its button.

const LAST_FIELD = "gfxtriage-filter";

/** @param {HTMLFormElement} form */
function applyAtOnce(form) {
  let usesKeyboard = false;
  form.classList.add("instant");
  form.addEventListener("keydown", () => {
    usesKeyboard = true;
  });
  form.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) {
      if (usesKeyboard) sessionStorage.setItem(LAST_FIELD, target.name);
      form.requestSubmit();
    }
  });
  // Text is applied with Enter, or once its field has been emptied by the field's own button.
  form.addEventListener("input", (event) => {
    const wasCleared = event.target instanceof HTMLInputElement && !(event instanceof InputEvent);
    if (wasCleared) form.requestSubmit();
  });
  // Empty filters would only clutter the address.
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) {
      if (value === "") formData.delete(name);
    }
  });
}

/** @param {HTMLFormElement} form Lets the keyboard go on from the filter that loaded this page. */
function restoreFocus(form) {
  const field = form.elements.namedItem(sessionStorage.getItem(LAST_FIELD) ?? "");
  if (field instanceof HTMLSelectElement) field.focus();
}

for (const form of document.forms) {
  if (form.matches(".filters")) {
    applyAtOnce(form);
    restoreFocus(form);
  }
}
sessionStorage.removeItem(LAST_FIELD);

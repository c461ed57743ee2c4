// Conveniences only: every page works without this file.

/** @param {HTMLButtonElement} button Copies the text of the element before it. */
function enableCopy(button) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = label;
    }, 1500);
  });
}

/** @param {HTMLFormElement} form Applies a filter as soon as it is picked. */
function enableInstantFilters(form) {
  form.addEventListener("change", (event) => {
    if (event.target instanceof HTMLSelectElement) form.requestSubmit();
  });
  // Empty filters would only clutter the address.
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) {
      if (value === "") formData.delete(name);
    }
  });
}

/** @param {HTMLInputElement} box Ticks or clears every row of its form. */
function enableSelectAll(box) {
  box.hidden = false;
  box.addEventListener("change", () => {
    for (const other of box.form?.querySelectorAll("input") ?? []) {
      if (other.name === "id") other.checked = box.checked;
    }
  });
}

for (const box of document.querySelectorAll("input")) {
  if ("all" in box.dataset) enableSelectAll(box);
}
for (const button of document.querySelectorAll("button")) {
  if ("copy" in button.dataset && navigator.clipboard) enableCopy(button);
}
for (const form of document.forms) {
  if (form.matches(".filters")) enableInstantFilters(form);
}

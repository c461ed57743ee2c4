// Conveniences only: every page works without this file.

/** @param {HTMLButtonElement} button Copies its form's text area, or the element before it. */
function enableCopy(button) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    const field = button.dataset.copy ? button.form?.querySelector("textarea") : null;
    await navigator.clipboard.writeText(
      field?.value ?? button.previousElementSibling?.textContent ?? "",
    );
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = label;
    }, 1500);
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

/** @param {HTMLFormElement} form Shows what a rule would catch while it is being typed. */
function enablePreview(form) {
  let latest = new AbortController();
  form.addEventListener("input", async () => {
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    await new Promise((resolve) => setTimeout(resolve, 200));
    const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    try {
      const answer = await fetch(`${location.pathname}?${new URLSearchParams(fields)}`, { signal });
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      const preview = page.getElementById("preview");
      if (preview) document.getElementById("preview")?.replaceChildren(...preview.childNodes);
    } catch {
      // A newer request has taken over, or the Preview button will say what is wrong.
    }
  });
}

// What scrolls sideways must take the focus, so that arrow keys can scroll it.
const scrollers = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.setAttribute("tabindex", "0");
    else target.removeAttribute("tabindex");
  }
});
for (const panel of document.querySelectorAll(".panel")) scrollers.observe(panel);

for (const box of document.querySelectorAll("input")) {
  if ("all" in box.dataset) enableSelectAll(box);
}
for (const button of document.querySelectorAll("button")) {
  if ("copy" in button.dataset && navigator.clipboard) enableCopy(button);
}
for (const form of document.forms) {
  if ("preview" in form.dataset) enablePreview(form);
}

// The buttons of templates/site/copy.html.
for (const button of document.querySelectorAll(".copy button")) {
  const field = /** @type {HTMLInputElement} */ (button.previousElementSibling);
  button.addEventListener("click", async () => {
    field.select();
    // A site without HTTPS has no clipboard.
    if (window.isSecureContext) await navigator.clipboard.writeText(field.value);
    button.textContent = window.isSecureContext ? "Copied" : "Ctrl+C";
  });
}

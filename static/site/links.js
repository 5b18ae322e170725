// Copy buttons. A site without HTTPS has no clipboard, so the link is also left selected.
for (const button of document.querySelectorAll("button")) {
  const link = document.getElementById(button.dataset.copy ?? "");
  if (!(link instanceof HTMLInputElement)) continue;
  button.addEventListener("click", async () => {
    link.select();
    if (!window.isSecureContext) return;
    await navigator.clipboard.writeText(link.value);
    button.textContent = "Copied";
  });
}

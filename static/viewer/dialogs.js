import { element, elements, find, isNotShortcut } from "./dom.js";

/** @param {string} id */
export const openDialog = (id) => find(`#${id}`, HTMLDialogElement).showModal();

export function bindDialogs() {
  for (const button of elements("[data-opens]")) {
    button.addEventListener("click", () => openDialog(button.dataset.opens ?? ""));
  }
  for (const dialog of elements("dialog")) {
    dialog.addEventListener("close", () => element(".stage").focus());
    // A long text opens at its top, with the focus on the heading rather than on the button.
    dialog.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.target instanceof HTMLHeadingElement)) return;
      event.preventDefault();
      element("button", dialog).click();
    });
  }
  addEventListener("keydown", (event) => {
    if (event.key === "?" && !isNotShortcut(event)) openDialog("shortcuts");
  });
}

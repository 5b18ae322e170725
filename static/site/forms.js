// The server carries out a form only once (web/form_guard.py). Dropping the second click here as
// well lets the user see the reply to the first, which may hold a link that is shown only once.
const DOUBLE_CLICK_MS = 3000;

/** @type {WeakMap<EventTarget, number>} */
const pressed = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const button = event.submitter ?? form;
  if (event.timeStamp - (pressed.get(button) ?? -Infinity) < DOUBLE_CLICK_MS) event.preventDefault();
  else pressed.set(button, event.timeStamp);
});

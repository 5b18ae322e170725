/**
 * The one element that the page's template promises.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}`);
  return element;
}

/** @param {string} selector @param {ParentNode} [root] */
export const element = (selector, root) => find(selector, HTMLElement, root);

/** @param {string} selector @param {ParentNode} [root] */
export const elements = (selector, root = document) =>
  [...root.querySelectorAll(selector)].filter((each) => each instanceof HTMLElement);

/** @param {string} id */
export const embeddedJson = (id) => JSON.parse(element(`#${id}`).textContent ?? "");

/**
 * Unchanged text is left alone: it would cost a layout, and screen readers would say it again.
 * @param {HTMLElement} target @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {HTMLElement} button @param {boolean} pressed */
export function setPressed(button, pressed) {
  const state = `${pressed}`;
  if (button.getAttribute("aria-pressed") !== state) button.setAttribute("aria-pressed", state);
}

/**
 * Give a canvas one pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 */
export function fitCanvas(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width) canvas.width = width;
  if (canvas.height !== height) canvas.height = height;
  return context(canvas);
}

/** @param {HTMLCanvasElement} canvas */
export function context(canvas) {
  const ctx = canvas.getContext("2d", { alpha: false });
  if (!ctx) throw new Error("This browser cannot draw on a canvas");
  return ctx;
}

/**
 * Whether a key press is text, or belongs to the browser or a dialog, and so is no shortcut.
 * @param {KeyboardEvent} event
 */
export function isNotShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return true;
  return Boolean(document.querySelector("dialog[open], textarea:focus, select:focus, input[type=text]:focus"));
}

/** support.js has looked, and has told the reader if not. */
export const browserSupported = () => !document.body.classList.contains("unsupported");

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// The viewer's keys and toolbar. templates/reading/shortcuts.html lists them for the reader.

/** @import { Style } from "./panel.js" */
/** @import { View } from "./view.js" */
/** @import { Viewer } from "./viewer.js" */
import { elements, isNotShortcut } from "./dom.js";

const ZOOM_STEP = 1.25;
const PAN_STEP = 40;
const WINDOW_STEP = 0.06;
const PAGE = 10;
const USES_ARROWS = ":is(input[type=radio], .grades button):focus-visible";

/** @typedef {(viewer: Viewer, view: View) => void} Action */

/** @param {number} steps @returns {Action} */
const scroll = (steps) => (viewer, view) => view.step(viewer.active.plane.through, steps);
/** @param {number} factor @returns {Action} */
const zoom = (factor) => (_, view) =>
  view.zoomBy(
    factor,
    view.voxel.map((at) => at + 0.5),
  );
/** @param {number} right @param {number} lower @returns {Action} */
const pan = (right, lower) => (viewer, view) =>
  viewer.active.pan(view, right * PAN_STEP, lower * PAN_STEP);
/** @param {number} brighter @param {number} wider @returns {Action} */
const adjust = (brighter, wider) => (viewer, view) =>
  view.adjustWindow(viewer.active.image, brighter * WINDOW_STEP, wider * WINDOW_STEP);
/** @param {keyof Style} name @returns {Action} */
const toggle = (name) => (viewer) => (viewer.style[name] = !viewer.style[name]);
/** @param {number} right @param {number} lower @returns {Action} */
const aim = (right, lower) => (viewer, view) => {
  const { across, down, downward } = viewer.active.plane;
  viewer.style.crosshair = true;
  view.step(across, right);
  view.step(down, lower * downward);
};

/** A toolbar button names the key whose action it shares. @type {Record<string, Action>} */
const KEYS = {
  arrowup: scroll(1),
  arrowdown: scroll(-1),
  arrowright: scroll(1),
  arrowleft: scroll(-1),
  pageup: scroll(PAGE),
  pagedown: scroll(-PAGE),
  n: (viewer, view) => viewer.active.goToNextOutline(view),
  "+": zoom(ZOOM_STEP),
  "=": zoom(ZOOM_STEP),
  "-": zoom(1 / ZOOM_STEP),
  home: (_, view) => view.showWholeImage(),
  "shift+arrowleft": pan(-1, 0),
  "shift+arrowright": pan(1, 0),
  "shift+arrowup": pan(0, -1),
  "shift+arrowdown": pan(0, 1),
  w: adjust(1, 0),
  s: adjust(-1, 0),
  d: adjust(0, 1),
  a: adjust(0, -1),
  p: (viewer) => viewer.nextPreset(),
  r: (viewer, view) => viewer.reset(view),
  h: (viewer) => (viewer.style.hidden = true),
  f: toggle("fill"),
  u: toggle("map"),
  o: toggle("reference"),
  y: toggle("others"),
  z: toggle("smooth"),
  t: toggle("crosshair"),
  i: aim(0, -1),
  k: aim(0, 1),
  j: aim(-1, 0),
  l: aim(1, 0),
  m: (viewer, view) => viewer.toggleMark(view, view.voxel),
  v: (viewer) => viewer.nextPanel(),
  e: (viewer) => viewer.toggleEnlarged(),
};

/** @param {Viewer} viewer */
export function bindControls(viewer) {
  /** @param {string} key */
  const act = (key) => viewer.change((view) => KEYS[key](viewer, view));
  const reveal = () => viewer.change(() => (viewer.style.hidden = false));

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const arrow = key.startsWith("arrow");
    if (isNotShortcut(event) || (arrow && document.querySelector(USES_ARROWS))) return;
    const name = arrow && event.shiftKey ? `shift+${key}` : key;
    if (!Object.hasOwn(KEYS, name)) return;
    event.preventDefault();
    act(name);
  });
  addEventListener("keyup", (event) => event.key.toLowerCase() === "h" && reveal());
  addEventListener("blur", reveal);

  for (const button of elements("[data-key]", viewer.root)) {
    const key = button.dataset.key ?? "";
    if (key !== "h") button.addEventListener("click", () => act(key));
    else {
      button.addEventListener("pointerdown", () => act(key));
      button.addEventListener("contextmenu", (event) => event.preventDefault());
      for (const end of ["pointerup", "pointerleave"]) button.addEventListener(end, reveal);
    }
  }
  for (const button of elements("[data-tool]", viewer.root)) {
    button.addEventListener("click", () =>
      viewer.change(() => (viewer.tool = button.dataset.tool ?? "")),
    );
  }
  viewer.presets.addEventListener("change", () => {
    viewer.change((view) => viewer.applyPreset(view));
    viewer.stage.focus();
  });
  // A clicked button must not keep the focus, or Enter would press it again instead of saving.
  addEventListener("mousedown", (event) => {
    if (!(event.target instanceof Element) || !event.target.closest("main :is(button, summary)")) return;
    event.preventDefault();
    viewer.stage.focus();
  });
}

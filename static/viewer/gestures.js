/** @import { Panel } from "./panel.js" */
/** @import { View } from "./view.js" */
/** @import { Viewer } from "./viewer.js" */
import { clamp } from "./dom.js";
import { sliceUnder } from "./slicebar.js";

const CLICK_SLACK = 4;
// A wheel's notch moves one slice. A trackpad sends many small steps, which add up to this.
const WHEEL_STEP = 40;
const WINDOW_PER_PIXEL = 1 / 300;
const ZOOM_PER_PIXEL = 1 / 200;

/** Mouse, ctx and touch on one panel. */
export class Gestures {
  /** The latest event of each pointer that is down. @type {Map<number, PointerEvent>} */
  #pointers = new Map();
  /** @type {PointerEvent | null} */
  #start = null;
  #dragged = false;
  #unscrolled = 0;

  /** @param {Viewer} viewer @param {Panel} panel */
  constructor(viewer, panel) {
    this.viewer = viewer;
    this.panel = panel;
    const { canvas, bar } = panel;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    panel.root.addEventListener("contextmenu", (event) => event.preventDefault());
    panel.root.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    bar.addEventListener("pointerdown", (event) => {
      bar.setPointerCapture(event.pointerId);
      this.#slide(event);
    });
    bar.addEventListener("pointermove", (event) => event.buttons && this.#slide(event));
  }

  /** @param {(view: View) => void} change */
  #change(change) {
    this.viewer.active = this.panel;
    this.viewer.change(change);
  }

  /** @param {PointerEvent} event */
  #slide(event) {
    const { plane, bar } = this.panel;
    this.#change((view) =>
      view.goToSlice(plane, sliceUnder(bar, view.facts.shape[plane.through], event)),
    );
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const inPixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL;
    const down = clamp(event.deltaY * (inPixels ? 1 : WHEEL_STEP), -WHEEL_STEP, WHEEL_STEP);
    this.#change((view) => {
      if (!event.ctrlKey) this.#scroll(view, down / WHEEL_STEP);
      else view.zoomBy(Math.exp(-down * ZOOM_PER_PIXEL), this.panel.pointAt(view, event));
    });
  }

  /** @param {View} view @param {number} slices */
  #scroll(view, slices) {
    if (slices * this.#unscrolled < 0) this.#unscrolled = 0;
    const whole = Math.trunc((this.#unscrolled += slices));
    this.#unscrolled -= whole;
    view.step(this.panel.plane.through, -whole);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    // The middle button would start the browser's own scrolling.
    if (event.button === 1) event.preventDefault();
    this.panel.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#start = event;
    this.#dragged = this.#pointers.size > 1;
    this.#unscrolled = 0;
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    const start = this.#start;
    if (!before || !start) return;
    this.#dragged ||= distance(start, event) > CLICK_SLACK;
    if (!this.#dragged) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    const [right, lower] = [event.clientX - before.clientX, event.clientY - before.clientY];
    this.#change((view) => {
      if (!other) return this.#drag(view, start, right, lower);
      const spread = (distance(other, event) + 1) / (distance(other, before) + 1);
      view.zoomBy(spread, this.panel.pointAt(view, other));
      this.panel.pan(view, right / 2, lower / 2);
    });
  }

  /** @param {View} view @param {PointerEvent} start @param {number} right @param {number} lower */
  #drag(view, start, right, lower) {
    const { panel } = this;
    let { tool } = this.viewer;
    if (start.button === 2) tool = "window";
    else if (start.button === 1 || start.shiftKey) tool = "pan";
    if (tool === "pan") panel.pan(view, right, lower);
    else if (tool === "zoom") {
      view.zoomBy(Math.exp(-lower * ZOOM_PER_PIXEL), panel.pointAt(view, start));
    } else if (tool === "window") {
      view.adjustWindow(panel.image, -lower * WINDOW_PER_PIXEL, right * WINDOW_PER_PIXEL);
    } else {
      const count = view.facts.shape[panel.plane.through];
      this.#scroll(view, lower / clamp(panel.canvas.clientHeight / count, 4, 30));
    }
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (!this.#pointers.delete(event.pointerId) || this.#dragged || event.button !== 0) return;
    this.#change((view) => {
      const point = this.panel.pointAt(view, event);
      if (this.viewer.tool === "mark") this.viewer.toggleMark(view, point);
      else view.goTo(point);
    });
  }
}

/** @param {PointerEvent} a @param {PointerEvent} b */
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

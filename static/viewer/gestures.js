/** @import { Panel } from "./panel.js" */
/** @import { View } from "./view.js" */
/** @import { Viewer } from "./viewer.js" */
import { clamp } from "./dom.js";
import { sliceUnder } from "./slicebar.js";

const CLICK_SLACK = 4;
// The main button or a pen's tip, and a pen's eraser.
const TOOL_BUTTONS = [0, 5];
// A wheel's notch moves one slice. A trackpad sends many small steps, which add up to this.
const WHEEL_STEP = 40;
const WINDOW_PER_PIXEL = 1 / 300;
const ZOOM_PER_PIXEL = 1 / 200;

/**
 * A tool that takes over the main button, a pen and one finger. The other buttons, Shift, the wheel
 * and two fingers still move the view. The viewer draws again after each call.
 * @typedef {object} PointerTool
 * @property {(input: ToolInput) => void} press
 * @property {(input: ToolInput) => void} drag
 * @property {(input: ToolInput) => void} release
 * @property {() => void} cancel A second finger has come down, or the browser has taken the pointer.
 * @property {(input: ToolInput | null) => void} [hover] With null once the pointer has left.
 *
 * @typedef {object} ToolInput
 * @property {number[]} point Column, row and slice, where voxel i spans i to i + 1.
 * @property {Panel} panel
 * @property {View} view
 * @property {PointerEvent} event
 */

/** Mouse, pen and touch on one panel. */
export class Gestures {
  /** The latest event of each pointer that is down. @type {Map<number, PointerEvent>} */
  #pointers = new Map();
  /** @type {PointerEvent | null} */
  #start = null;
  #dragged = false;
  #unscrolled = 0;
  /** The tool that has the pointer which is down. @type {PointerTool | undefined} */
  #tool;

  /** @param {Viewer} viewer @param {Panel} panel */
  constructor(viewer, panel) {
    this.viewer = viewer;
    this.panel = panel;
    const { canvas, bar } = panel;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", (event) => {
      if (this.#pointers.delete(event.pointerId)) this.#cancelTool();
    });
    canvas.addEventListener("pointerleave", () => this.#hover(null));
    canvas.addEventListener("dblclick", () => {
      if (viewer.tool === "scroll") viewer.change(() => viewer.promote(panel));
    });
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
    // A palm rests on the glass while a pen is at work.
    if (event.pointerType === "pen") this.#pointers.clear();
    else if ([...this.#pointers.values()].some(({ pointerType }) => pointerType === "pen")) return;
    this.panel.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#start = event;
    this.#dragged = this.#pointers.size > 1;
    this.#unscrolled = 0;
    this.#cancelTool();
    if (this.#dragged || !TOOL_BUTTONS.includes(event.button) || event.shiftKey) return;
    const tool = (this.#tool = this.viewer.tools.get(this.viewer.tool));
    if (tool) this.#change((view) => tool.press(this.#input(view, event)));
  }

  /** @param {View} view @param {PointerEvent} event @returns {ToolInput} */
  #input(view, event) {
    return { point: this.panel.pointAt(view, event), panel: this.panel, view, event };
  }

  #cancelTool() {
    const tool = this.#tool;
    this.#tool = undefined;
    if (tool) this.viewer.change(() => tool.cancel());
  }

  /** @param {PointerEvent | null} event */
  #hover(event) {
    const tool = this.viewer.tools.get(this.viewer.tool);
    if (tool?.hover) this.viewer.change((view) => tool.hover?.(event && this.#input(view, event)));
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    const start = this.#start;
    if (!before || !start) return this.#hover(event);
    if (this.#tool) {
      this.#pointers.set(event.pointerId, event);
      return this.#change((view) => this.#tool?.drag(this.#input(view, event)));
    }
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
    if (!this.#pointers.delete(event.pointerId)) return;
    const tool = this.#tool;
    this.#tool = undefined;
    if (tool) return this.#change((view) => tool.release(this.#input(view, event)));
    if (this.#dragged || event.button !== 0) return;
    this.#change((view) => {
      const point = this.panel.pointAt(view, event);
      if (this.viewer.tool === "mark") this.viewer.toggleMark(view, point);
      else view.goTo(point);
    });
  }
}

/** @param {PointerEvent} a @param {PointerEvent} b */
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

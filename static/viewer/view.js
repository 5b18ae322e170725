/** @import { Plane } from "./planes.js" */
/** @import { Scan, Structure } from "./scan.js" */
import { Coverage } from "./coverage.js";
import { clamp } from "./dom.js";

const ZOOM_RANGE = [0.25, 40];
// A framed structure has this much room around it, and enough anatomy to find one's bearings.
const FRAME_FACTOR = 1.3;
const FRAME_MARGIN_MM = 30;
const SMALLEST_FRAME_MM = 120;

/**
 * @typedef {object} Mark The place of an error.
 * @property {number[]} voxel
 * @property {number} side
 * @property {string} [label]
 */

/** What all panels of a case share, which is what links them. */
export class View {
  zoom = 1;
  /** The voxels along each axis that fit a panel at a zoom of 1. @type {number[]} */
  field = [];
  /** The voxel under the crosshair. @type {number[]} */
  voxel = [];
  /** The point in the middle of every panel; voxel i spans i to i + 1. @type {number[]} */
  centre = [];
  /** Level and width of each image. @type {number[][]} */
  windows = [];
  /** @type {Mark[]} */
  marks = [];
  /** By the plane's name. @type {Record<string, Coverage>} */
  coverage = {};

  /**
   * @param {Scan} scan @param {Plane[]} planes
   * @param {boolean} framed Whether the view closes in on the current structure, in its window.
   * @param {number} index The structure to begin with.
   */
  constructor(scan, planes, framed, index) {
    this.scan = scan;
    this.facts = scan.facts;
    this.planes = planes;
    this.framed = framed;
    /** The current one, to which coverage and marks belong. @type {Structure} */
    this.structure = scan.structures[index];
    this.#resetWindows();
    this.select(index);
  }

  /** Turn to a structure whose outlines have loaded. @param {number} index */
  select(index) {
    this.structure = this.scan.structures[index];
    this.scan.current = index;
    this.marks = [];
    const outlines = this.structure.sides.flat();
    this.coverage = Object.fromEntries(
      this.planes.map((plane) => [plane.name, new Coverage(plane, outlines)]),
    );
    this.#frame();
  }

  reset() {
    this.#resetWindows();
    this.#frame();
  }

  showWholeImage() {
    this.zoom = 1;
    this.field = [...this.facts.shape];
    this.centre = this.facts.shape.map((size) => size / 2);
  }

  #resetWindows() {
    this.windows = this.facts.images.map((image) => [...image.window]);
  }

  #frame() {
    const { shape, spacing_mm } = this.facts;
    const boxes = this.structure.sides.flat().flatMap(({ box, empty }) => (empty ? [] : [box]));
    this.showWholeImage();
    for (const axis of this.framed && boxes.length ? shape.keys() : []) {
      const start = Math.min(...boxes.map((box) => box[axis][0]));
      const stop = Math.max(...boxes.map((box) => box[axis][1]));
      const mm = (stop - start) * spacing_mm[axis] * FRAME_FACTOR + FRAME_MARGIN_MM;
      const size = Math.max(mm, SMALLEST_FRAME_MM) / spacing_mm[axis];
      if (size >= shape[axis]) continue;
      this.field[axis] = size;
      this.centre[axis] = (start + stop) / 2;
    }
    this.usePreset(null);
    this.goTo(this.structure.start);
  }

  /** @param {number[]} voxel */
  goTo(voxel) {
    this.voxel = voxel.map((at, axis) => clamp(Math.floor(at), 0, this.facts.shape[axis] - 1));
    this.scan.focusOn(this.voxel[2]);
  }

  /** @param {number} axis @param {number} steps */
  step(axis, steps) {
    this.goTo(this.voxel.map((at, each) => (each === axis ? at + steps : at)));
  }

  /** @param {Plane} plane @param {number} index */
  goToSlice(plane, index) {
    this.step(plane.through, index - this.voxel[plane.through]);
  }

  /** @param {number} factor @param {number[]} fixed The point that stays where it is on screen. */
  zoomBy(factor, fixed) {
    const whole = Math.min(...this.field.map((size, axis) => size / this.facts.shape[axis]));
    const zoom = clamp(this.zoom * factor, ZOOM_RANGE[0] * whole, ZOOM_RANGE[1]);
    const kept = this.zoom / zoom;
    this.zoom = zoom;
    this.centreOn(this.centre.map((at, axis) => fixed[axis] + (at - fixed[axis]) * kept));
  }

  /** @param {number[]} point */
  centreOn(point) {
    this.centre = point.map((at, axis) => clamp(at, 0, this.facts.shape[axis]));
  }

  /**
   * Steps are shares of the present width, so they suit any range of intensities.
   * @param {number} image @param {number} brighter @param {number} wider
   */
  adjustWindow(image, brighter, wider) {
    const [level, width] = this.windows[image];
    const narrowest = this.facts.images[image].slope;
    this.windows[image] = [level - brighter * width, Math.max(narrowest, width * Math.exp(wider))];
  }

  /** @param {number[] | null} window For every CT image; null gives the default again. */
  usePreset(window) {
    const own = this.framed ? this.structure.window : null;
    this.facts.images.forEach((image, at) => {
      if (image.hounsfield) this.windows[at] = [...(window ?? own ?? image.window)];
    });
  }
}

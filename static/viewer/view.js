/** @import { Plane } from "./planes.js" */
/** @import { Scan } from "./scan.js" */
import { Coverage } from "./coverage.js";
import { clamp } from "./dom.js";

const ZOOM_RANGE = [0.25, 40];

/**
 * @typedef {object} Mark The place of an error.
 * @property {number[]} voxel
 * @property {number} side
 * @property {string} [label]
 */

/** What all panels of a case share, which is what links them. */
export class View {
  zoom = 1;
  /** The voxel under the crosshair. @type {number[]} */
  voxel = [];
  /** The point in the middle of every panel; voxel i spans i to i + 1. @type {number[]} */
  centre = [];
  /** Level and width of each image. @type {number[][]} */
  windows = [];
  /** @type {Mark[]} */
  marks = [];
  /** By the plane's name. @type {Record<string, Coverage>} */
  coverage;

  /** @param {Scan} scan @param {Plane[]} planes */
  constructor(scan, planes) {
    this.scan = scan;
    this.facts = scan.facts;
    this.coverage = Object.fromEntries(
      planes.map((plane) => [plane.name, new Coverage(plane, scan.outlines)]),
    );
    this.reset();
  }

  reset() {
    this.zoom = 1;
    this.centre = this.facts.shape.map((size) => size / 2);
    this.windows = this.facts.images.map((image) => [...image.window]);
    this.goTo(this.facts.start);
  }

  /** @param {number[]} voxel */
  goTo(voxel) {
    this.voxel = voxel.map((at, axis) => clamp(Math.floor(at), 0, this.facts.shape[axis] - 1));
    this.scan.focus = this.voxel[2];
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
    const zoom = clamp(this.zoom * factor, ZOOM_RANGE[0], ZOOM_RANGE[1]);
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

  /** @param {number[] | null} window For every CT image; null gives each its own again. */
  usePreset(window) {
    this.facts.images.forEach((image, at) => {
      if (image.hounsfield) this.windows[at] = [...(window ?? image.window)];
    });
  }
}

/** @import { Outline } from "./outline.js" */
/** @import { Plane } from "./planes.js" */

/** A rectangle in a plane, in voxels. @typedef {{left: number, top: number, right: number, bottom: number}} Region */

/** Which outlined slices of one plane have been seen: those whose whole outline has been in view. */
export class Coverage {
  /** @type {Set<number>} */
  seen = new Set();
  /** For each slice seen in part, the pieces of outline still to come. @type {Map<number, Region[]>} */
  #outOfView = new Map();

  /** @param {Plane} plane @param {Outline[]} outlines */
  constructor(plane, outlines) {
    this.plane = plane;
    this.outlines = outlines;
    const slices = new Set(outlines.flatMap((outline) => outline.slices(plane)));
    /** The slices on which any side has an outline. */
    this.outlined = [...slices].sort((a, b) => a - b);
  }

  get unseen() {
    return this.outlined.filter((index) => !this.seen.has(index));
  }

  /** This part of this slice is on screen. @param {number} index @param {Region} shown */
  record(index, shown) {
    if (this.seen.has(index) || !this.outlined.includes(index)) return;
    const pieces = this.#outOfView.get(index) ?? this.#pieces(index);
    const hidden = pieces.filter((piece) => !overlap(piece, shown));
    this.#outOfView.set(index, hidden);
    if (!hidden.length) this.seen.add(index);
  }

  /** The nearest outlined slice not seen yet; after that, each in turn. @param {number} here */
  nextAfter(here) {
    const [nearest] = this.unseen.sort((a, b) => Math.abs(a - here) - Math.abs(b - here));
    return nearest ?? this.outlined.find((at) => at > here) ?? this.outlined.at(0);
  }

  /** The rectangle around all that is outlined on a slice. @param {number} index */
  extent(index) {
    return this.#pieces(index).reduce((a, b) => ({
      left: Math.min(a.left, b.left),
      top: Math.min(a.top, b.top),
      right: Math.max(a.right, b.right),
      bottom: Math.max(a.bottom, b.bottom),
    }));
  }

  /** @param {number} index @returns {Region[]} */
  #pieces(index) {
    return this.outlines.flatMap((outline) => {
      const { edges } = outline.trace(this.plane, index);
      return Array.from({ length: edges.length / 4 }, (_, at) => {
        const [left, top, right, bottom] = edges.slice(4 * at, 4 * at + 4);
        return { left, top, right, bottom };
      });
    });
  }
}

/** @param {Region} a @param {Region} b */
export const overlap = (a, b) =>
  a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;

/** @param {Region} outer @param {Region} inner */
export const contains = (outer, inner) =>
  outer.left <= inner.left &&
  inner.right <= outer.right &&
  outer.top <= inner.top &&
  inner.bottom <= outer.bottom;

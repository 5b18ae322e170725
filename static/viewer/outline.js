/** @import { Plane } from "./planes.js" */
import { smoothContours } from "./contours.js";

/**
 * @typedef {object} OutlineFacts
 * @property {number[][]} box Start and stop on each axis.
 * @property {number[][]} areas For each axis, the voxels in each slice across it.
 *
 * @typedef {object} Trace In voxel corners, four numbers to a shape: across and down of both ends.
 * @property {number[]} edges The straight runs of the boundary.
 * @property {number[]} spans The inside, as rectangles one voxel high.
 *
 * @typedef {object} Cut One slice of the box, with a border of background.
 * @property {Uint8Array} cells
 * @property {number} width
 * @property {number} height
 * @property {number} left The voxel that its first cell stands for.
 * @property {number} top
 */

/** A mask, kept as the bits of its bounding box: columns run fastest, and the lowest bit is first. */
export class Outline {
  /** What is known of the latest slice in each plane. @type {Map<Plane, {index: number, trace?: Trace, contours?: Float32Array[]}>} */
  #latest = new Map();

  /** @param {OutlineFacts} facts @param {Uint8Array} bits */
  constructor({ box, areas }, bits) {
    this.box = box;
    this.areas = areas;
    this.bits = bits;
  }

  /** Take other voxels, or the same bits after they have changed. @param {OutlineFacts} facts @param {Uint8Array} bits */
  replace({ box, areas }, bits) {
    Object.assign(this, { box, areas, bits });
    this.#latest.clear();
  }

  get empty() {
    return this.bits.length === 0;
  }

  /** @param {Plane} plane */
  slices(plane) {
    return this.areas[plane.through].flatMap((area, index) => (area ? [index] : []));
  }

  /** The boundary along the voxels' edges. @param {Plane} plane @param {number} index @returns {Trace} */
  trace(plane, index) {
    if (!this.areas[plane.through][index]) return { edges: [], spans: [] };
    return (this.#known(plane, index).trace ??= this.#trace(plane, index));
  }

  /** The boundary as smooth closed lines. @param {Plane} plane @param {number} index */
  contours(plane, index) {
    if (!this.areas[plane.through][index]) return [];
    return (this.#known(plane, index).contours ??= smoothContours(this.cut(plane, index)));
  }

  /** @param {Plane} plane @param {number} index */
  #known(plane, index) {
    let latest = this.#latest.get(plane);
    if (latest?.index !== index) this.#latest.set(plane, (latest = { index }));
    return latest;
  }

  /** @param {Plane} plane @param {number} index @returns {Trace} */
  #trace(plane, index) {
    const { cells, width, height, left, top } = this.cut(plane, index);
    /** @type {Trace} */
    const { edges, spans } = { edges: [], spans: [] };
    // Where the edge that is running down each column began; 0 if none is.
    const since = new Int32Array(width);
    for (let y = 1; y < height; y++) {
      let edgeFrom = 0;
      let spanFrom = 0;
      for (let x = 1, at = y * width + 1; x < width; x++, at++) {
        const here = cells[at];
        if (here !== cells[at - width]) edgeFrom ||= x;
        else if (edgeFrom) {
          edges.push(left + edgeFrom, top + y, left + x, top + y);
          edgeFrom = 0;
        }
        if (here !== cells[at - 1]) {
          since[x] ||= y;
          if (here) spanFrom = x;
          else spans.push(left + spanFrom, top + y, left + x, top + y + 1);
        } else if (since[x]) {
          edges.push(left + x, top + since[x], left + x, top + y);
          since[x] = 0;
        }
      }
    }
    return { edges, spans };
  }

  /** @param {Plane} plane @param {number} index A slice within the box. @returns {Cut} */
  cut({ across, down, through }, index) {
    const size = this.box.map(([start, stop]) => stop - start);
    const strides = [1, size[0], size[0] * size[1]];
    const width = size[across] + 2;
    const height = size[down] + 2;
    const cells = new Uint8Array(width * height);
    const { bits } = this;
    const step = strides[across];
    for (let y = 1; y < height - 1; y++) {
      let bit = (index - this.box[through][0]) * strides[through] + (y - 1) * strides[down];
      for (let x = 1; x < width - 1; x++, bit += step) {
        cells[y * width + x] = (bits[bit >>> 3] >> (bit & 7)) & 1;
      }
    }
    return { cells, width, height, left: this.box[across][0] - 1, top: this.box[down][0] - 1 };
  }
}

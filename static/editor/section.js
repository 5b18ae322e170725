/** @import { Cut } from "../viewer/outline.js" */
/** @import { Plane } from "../viewer/planes.js" */
/** @import { EditableMask } from "./mask.js" */

/** One slice of a mask. A place in it is [across, down], and voxel i spans i to i + 1. */
export class Section {
  /** @param {EditableMask} mask @param {Plane} plane @param {number} index */
  constructor(mask, plane, index) {
    this.mask = mask;
    this.plane = plane;
    this.index = index;
    this.size = [mask.shape[plane.across], mask.shape[plane.down]];
    this.spacing_mm = [mask.spacing_mm[plane.across], mask.spacing_mm[plane.down]];
  }

  get address() {
    return { plane: this.plane.name, index: this.index };
  }

  get empty() {
    return !this.mask.areas[this.plane.through][this.index];
  }

  /** @param {number[]} point Column, row and slice. */
  placeOf(point) {
    return [point[this.plane.across], point[this.plane.down]];
  }

  /** @param {number} x @param {number} y */
  id(x, y) {
    return this.mask.idAt(this.plane, this.index, x, y);
  }

  /** @param {number[]} place */
  contains(place) {
    const [x, y] = place.map(Math.floor);
    return x >= 0 && y >= 0 && x < this.size[0] && y < this.size[1] && this.mask.has(this.id(x, y));
  }

  /** @param {number[]} a @param {number[]} b */
  distanceMm(a, b) {
    return Math.hypot((a[0] - b[0]) * this.spacing_mm[0], (a[1] - b[1]) * this.spacing_mm[1]);
  }

  cut() {
    return this.mask.cut(this.plane, this.index);
  }

  /** One closed line of places for each island and hole, with the mask on its right. */
  contours() {
    return this.mask
      .contours(this.plane, this.index)
      .map((flat) =>
        Array.from({ length: flat.length / 2 }, (_, at) => [flat[2 * at], flat[2 * at + 1]]),
      );
  }

  clear() {
    this.replaceWith({ cells: new Uint8Array(0), width: 0, height: 0, left: 0, top: 0 });
  }

  /** @param {Cut} cut */
  replaceWith({ cells, width, height, left, top }) {
    for (let y = 0; y < this.size[1]; y++) {
      for (let x = 0; x < this.size[0]; x++) {
        const within = x >= left && x < left + width && y >= top && y < top + height;
        this.mask.set(this.id(x, y), within && cells[(y - top) * width + x - left] === 1);
      }
    }
  }
}

/** Whether a contour goes round an island rather than a hole. @param {number[][]} contour */
export function isOuter(contour) {
  let area = 0;
  contour.forEach(([x, y], at) => {
    const [nextX, nextY] = contour[(at + 1) % contour.length];
    area += x * nextY - nextX * y;
  });
  return area > 0;
}

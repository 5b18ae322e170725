/** @import { Cut } from "../viewer/outline.js" */
/** @import { Plane } from "../viewer/planes.js" */
import { Outline } from "../viewer/outline.js";
import { PLANES } from "../viewer/planes.js";

/**
 * An outline that can change. A voxel's id is its place in the scan, with columns running fastest.
 * Only the axial slices that have held something take memory.
 */
export class EditableMask extends Outline {
  count = 0;
  /** @type {Uint8Array[]} */
  #slices = [];
  /** The voxels flipped since they were last taken. @type {number[]} */
  #changes = [];

  /** @param {number[]} shape @param {number[]} spacing_mm @param {Outline} [original] */
  constructor(shape, spacing_mm, original) {
    super({ box: [], areas: shape.map((size) => Array(size).fill(0)) }, new Uint8Array(0));
    this.shape = shape;
    this.spacing_mm = spacing_mm;
    this.strides = [1, shape[0], shape[0] * shape[1]];
    if (original) this.#copy(original);
    this.refresh();
  }

  /** @param {Outline} original */
  #copy(original) {
    for (const index of original.slices(PLANES.axial)) {
      const { cells, width, height, left, top } = original.cut(PLANES.axial, index);
      const slice = this.#slice(index);
      for (let y = 1; y < height - 1; y++) {
        slice.set(
          cells.subarray(y * width + 1, (y + 1) * width - 1),
          (top + y) * this.shape[0] + left + 1,
        );
      }
    }
    this.areas = original.areas.map((areas) => [...areas]);
    this.count = this.areas[2].reduce((sum, area) => sum + area, 0);
  }

  /** @param {number} index */
  #slice(index) {
    return (this.#slices[index] ??= new Uint8Array(this.strides[2]));
  }

  get empty() {
    return this.count === 0;
  }

  get voxelMl() {
    return this.spacing_mm.reduce((product, mm) => product * mm) / 1000;
  }

  /** @param {Plane} plane @param {number} index @param {number} x Across. @param {number} y Down. */
  idAt({ across, down, through }, index, x, y) {
    return index * this.strides[through] + x * this.strides[across] + y * this.strides[down];
  }

  /** @param {number} id */
  has(id) {
    const index = Math.floor(id / this.strides[2]);
    return this.#slices[index]?.[id - index * this.strides[2]] === 1;
  }

  /** Call `refresh` before the mask is next drawn or cut. @param {number} id @param {boolean} inside */
  set(id, inside) {
    if (this.has(id) === inside) return;
    this.flip(id);
    this.#changes.push(id);
  }

  /** Unlike `set`, this is not recorded among the changes. @param {number} id */
  flip(id) {
    const index = Math.floor(id / this.strides[2]);
    const at = id - index * this.strides[2];
    const slice = this.#slice(index);
    slice[at] ^= 1;
    const step = slice[at] ? 1 : -1;
    const row = Math.floor(at / this.shape[0]);
    this.areas[0][at - row * this.shape[0]] += step;
    this.areas[1][row] += step;
    this.areas[2][index] += step;
    this.count += step;
  }

  takeChanges() {
    const changes = this.#changes;
    this.#changes = [];
    return changes;
  }

  refresh() {
    const box = this.areas.map((areas) =>
      this.empty ? [0, 0] : [areas.findIndex(Boolean), areas.findLastIndex(Boolean) + 1],
    );
    this.replace({ box, areas: this.areas }, this.bits);
  }

  /** @param {Plane} plane @param {number} index @returns {Cut} */
  cut({ across, down, through }, index) {
    const [[left, right], [top, bottom]] = [this.box[across], this.box[down]];
    const [width, height] = [right - left + 2, bottom - top + 2];
    const cells = new Uint8Array(width * height);
    const step = this.strides[across];
    for (let y = top; y < bottom; y++) {
      const slice = this.#slices[through === 2 ? index : y];
      if (!slice) continue;
      let from =
        left * step + (through === 2 ? y * this.strides[1] : index * this.strides[through]);
      const start = (y - top + 1) * width + 1;
      for (let to = start; to < start + right - left; to++, from += step) cells[to] = slice[from];
    }
    return { cells, width, height, left: left - 1, top: top - 1 };
  }

  /** The bits of its box, in the order that `Outline` reads. */
  packedBits() {
    const [[left, right], [top, bottom], [first, last]] = this.box;
    const bits = new Uint8Array(Math.ceil(((right - left) * (bottom - top) * (last - first)) / 8));
    for (let index = first, bit = 0; index < last; index++) {
      const slice = this.#slices[index];
      for (let row = top * this.shape[0]; row < bottom * this.shape[0]; row += this.shape[0]) {
        for (let at = row + left; at < row + right; at++, bit++) {
          if (slice?.[at]) bits[bit >>> 3] |= 1 << (bit & 7);
        }
      }
    }
    return bits;
  }
}

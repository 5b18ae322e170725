/** @import { EditableMask } from "./mask.js" */
import { PLANES } from "../viewer/planes.js";

/**
 * Flip a voxel, and all like it that are joined to it by their faces. Returns their ids.
 * @param {EditableMask} mask @param {number} start Its id. @param {number[]} axes Those to spread along.
 * @param {(id: number) => void} change Must flip the voxel.
 */
function flood(mask, start, axes, change) {
  const { shape, strides } = mask;
  const [ids, inside] = [[start], mask.has(start)];
  change(start);
  for (const id of ids) {
    for (const axis of axes) {
      const at = Math.floor(id / strides[axis]) % shape[axis];
      for (let step = -1; step <= 1; step += 2) {
        const next = id + step * strides[axis];
        if (at + step < 0 || at + step >= shape[axis] || mask.has(next) !== inside) continue;
        change(next);
        ids.push(next);
      }
    }
  }
  return ids;
}

/** @param {EditableMask} mask @param {number} start @param {number[]} axes */
export function removeIsland(mask, start, axes) {
  flood(mask, start, axes, (id) => mask.set(id, false));
}

/**
 * Remove the islands below a volume, but never the largest. Returns how many went.
 * @param {EditableMask} mask @param {number} below_ml
 */
export function removeSmallIslands(mask, below_ml) {
  const [[left, right], [top, bottom], [first, last]] = mask.box;
  const islands = [];
  for (let index = first; index < last; index++) {
    for (let y = top; y < bottom; y++) {
      for (let x = left, id = mask.idAt(PLANES.axial, index, x, y); x < right; x++, id++) {
        if (mask.has(id)) islands.push(flood(mask, id, [0, 1, 2], (each) => mask.flip(each)));
      }
    }
  }
  for (const ids of islands) for (const id of ids) mask.flip(id);
  const [, ...others] = islands.sort((a, b) => b.length - a.length);
  const small = others.filter((ids) => ids.length * mask.voxelMl < below_ml);
  for (const ids of small) for (const id of ids) mask.set(id, false);
  return small.length;
}

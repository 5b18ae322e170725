/** @import { Scan } from "../viewer/scan.js" */
/** @import { Section } from "./section.js" */

// The share of an outline's darkest voxels, and of its brightest, that its range leaves out.
const TAIL = 0.05;

/** NaN until its slice has arrived. @param {Scan} scan @param {number} image @param {number} id */
export function intensityAt({ facts, slices }, image, id) {
  const area = facts.shape[0] * facts.shape[1];
  const index = Math.floor(id / area);
  const { intercept, slope } = facts.images[image];
  return intercept + slope * slices[index]?.[image][id - index * area];
}

/** The range of most of what is outlined on a slice, if anything is. @param {Scan} scan @param {number} image @param {Section} section */
export function outlinedRange(scan, image, section) {
  const { cells, width, left, top } = section.cut();
  const values = [];
  for (let at = 0; at < cells.length; at++) {
    if (cells[at])
      values.push(
        intensityAt(scan, image, section.id(left + (at % width), top + Math.floor(at / width))),
      );
  }
  const sorted = Float64Array.from(values.filter(Number.isFinite)).sort();
  const tail = Math.floor(TAIL * sorted.length);
  return sorted.length ? [sorted[tail], sorted[sorted.length - 1 - tail]] : null;
}

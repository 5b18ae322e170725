// Shape-based interpolation: between two slices, the signed distances to their outlines are blended.

/** @import { Cut } from "../viewer/outline.js" */
/** @import { Plane } from "../viewer/planes.js" */
/** @import { EditableMask } from "./mask.js" */
import { Section, isOuter } from "./section.js";

const FAR = 1e12;

/** The outlined slices that have empty ones between them, in pairs. @param {EditableMask} mask @param {Plane} plane */
export function gapsIn(mask, plane) {
  const outlined = mask.slices(plane);
  return outlined
    .slice(1)
    .flatMap((last, at) => (last - outlined[at] > 1 ? [[outlined[at], last]] : []));
}

/**
 * Replace the slices between two outlined ones.
 * @param {EditableMask} mask @param {Plane} plane @param {number} first @param {number} last
 */
export function interpolate(mask, plane, first, last) {
  const ends = [first, last].map((index) => new Section(mask, plane, index));
  const [from, to] = ends.map((section) => section.cut());
  // One island that moves is followed. Blended in place, it would shrink or vanish on the way.
  const single = ends.every((section) => section.contours().filter(isOuter).length === 1);
  const [start, stop] = [from, to].map(centreOf);
  const shift = [0, 1].map((axis) => (single ? Math.round(stop[axis] - start[axis]) : 0));
  const margin = shift.map(Math.abs);
  const before = signedDistances(placed(from, margin, [0, 0]), ends[0].spacing_mm);
  const back = placed(to, margin, [-shift[0], -shift[1]]);
  const after = signedDistances(back, ends[0].spacing_mm);
  for (let index = first + 1; index < last; index++) {
    const share = (index - first) / (last - first);
    new Section(mask, plane, index).replaceWith({
      ...back,
      cells: back.cells.map((_, at) => Number((1 - share) * before[at] + share * after[at] <= 0)),
      left: back.left + Math.round(share * shift[0]),
      top: back.top + Math.round(share * shift[1]),
    });
  }
}

/** @param {Cut} cut */
function centreOf({ cells, width }) {
  let [x, y, count] = [0, 0, 0];
  for (let at = 0; at < cells.length; at++) {
    if (!cells[at]) continue;
    x += at % width;
    y += Math.floor(at / width);
    count++;
  }
  return [x / count, y / count];
}

/** The cut within a margin, and its cells moved. @param {Cut} cut @param {number[]} margin @param {number[]} shift @returns {Cut} */
function placed(cut, margin, shift) {
  const [width, height] = [cut.width + 2 * margin[0], cut.height + 2 * margin[1]];
  const cells = new Uint8Array(width * height);
  for (let y = 0; y < cut.height; y++) {
    const row = cut.cells.subarray(y * cut.width, (y + 1) * cut.width);
    cells.set(row, (y + margin[1] + shift[1]) * width + margin[0] + shift[0]);
  }
  return { cells, width, height, left: cut.left - margin[0], top: cut.top - margin[1] };
}

/** In millimetres from the outline, and negative inside. @param {Cut} cut @param {number[]} spacing_mm */
function signedDistances(cut, spacing_mm) {
  const [toBackground, toMask] = [0, 1].map((value) => squaredDistances(cut, value, spacing_mm));
  // The outline runs halfway between a voxel inside and one outside.
  const half = Math.min(...spacing_mm) / 2;
  return toMask.map((squared, at) =>
    squared ? Math.sqrt(squared) - half : half - Math.sqrt(toBackground[at]),
  );
}

/** To the nearest cell of this value. @param {Cut} cut @param {number} value @param {number[]} spacing_mm */
function squaredDistances({ cells, width, height }, value, spacing_mm) {
  const squared = new Float64Array(cells).map((cell) => (cell === value ? 0 : FAR));
  for (let y = 0; y < height; y++) lowerEnvelope(squared, y * width, 1, width, spacing_mm[0]);
  for (let x = 0; x < width; x++) lowerEnvelope(squared, x, width, height, spacing_mm[1]);
  return squared;
}

/**
 * One line of the distance transform of Felzenszwalb and Huttenlocher, in place.
 * @param {Float64Array} squared @param {number} start @param {number} stride @param {number} count @param {number} mm
 */
function lowerEnvelope(squared, start, stride, count, mm) {
  const heights = [];
  const [apexes, since] = [[0], [-Infinity]];
  for (let at = 0; at < count; at++) heights.push(squared[start + at * stride] / mm ** 2);
  for (let at = 1; at < count;) {
    const last = apexes[apexes.length - 1];
    const meets = (heights[at] + at ** 2 - heights[last] - last ** 2) / (2 * (at - last));
    if (meets > since[since.length - 1]) {
      apexes.push(at++);
      since.push(meets);
    } else {
      apexes.pop();
      since.pop();
    }
  }
  for (let at = 0, lowest = 0; at < count; at++) {
    while (since[lowest + 1] < at) lowest++;
    squared[start + at * stride] = ((at - apexes[lowest]) ** 2 + heights[apexes[lowest]]) * mm ** 2;
  }
}

// Smooth outlines. Each corner of one lies between the centre of a voxel inside the mask and that
// of its neighbour outside, so smoothing never takes a voxel in or leaves one out.

/** @import { Cut } from "./outline.js" */

// In voxels: how far a corner may move from the edge between the two.
const REACH = 0.4;
const MOST_PASSES = 4;
// Right, down, left and up.
const DX = [1, 0, -1, 0];
const DY = [0, 1, 0, -1];

/**
 * One closed line for each island and hole: across and down of each corner, in voxel corners.
 * @param {Cut} cut
 */
export function smoothContours(cut) {
  const { cells, width } = cut;
  const walked = new Uint8Array(cells.length);
  const contours = [];
  for (let at = cells.indexOf(1); at >= 0 && at < cells.length; at++) {
    if (cells[at] && !cells[at - width] && !walked[at]) contours.push(relax(walk(cut, at, walked)));
  }
  return contours;
}

/**
 * The middle of each voxel edge on the way round, with the mask on the right.
 * @param {Cut} cut @param {number} start A cell with background above it.
 * @param {Uint8Array} walked Marks the cells whose upper edge has been passed.
 */
function walk({ cells, width, left, top }, start, walked) {
  const steps = [1, width, -1, -width];
  const points = [];
  let [at, heading] = [start, 0];
  do {
    const outward = (heading + 3) & 3;
    if (!heading) walked[at] = 1;
    points.push(
      left + (at % width) + 0.5 + DX[outward] / 2,
      top + Math.floor(at / width) + 0.5 + DY[outward] / 2,
    );
    const ahead = at + steps[heading];
    if (!cells[ahead]) heading = (heading + 1) & 3;
    else if (!cells[ahead + steps[outward]]) at = ahead;
    else [at, heading] = [ahead + steps[outward], outward];
  } while (at !== start || heading);
  return Float32Array.from(points);
}

/** Slides each corner across its voxel edge, onto a smoothed copy of the line. @param {Float32Array} points */
function relax(points) {
  const { length } = points;
  // Blurring would flatten a line around a few voxels.
  const passes = Math.min(MOST_PASSES, length >> 4);
  const once = blur(points, passes);
  const twice = blur(once, passes);
  for (let x = 0; x < length; x += 2) {
    const [before, after] = [(x + length - 2) % length, (x + 2) % length];
    const normalX = once[after + 1] - once[before + 1];
    const normalY = once[before] - once[after];
    // Blurring shrinks a curve. What a second blur takes away is put back.
    const offsetX = 2 * once[x] - twice[x] - points[x];
    const offsetY = 2 * once[x + 1] - twice[x + 1] - points[x + 1];
    const upright = Number.isInteger(points[x]);
    const shift = (offsetX * normalX + offsetY * normalY) / (upright ? normalX : normalY) || 0;
    points[upright ? x : x + 1] += Math.max(-REACH, Math.min(REACH, shift));
  }
  return points;
}

/** @param {Float32Array} points @param {number} passes */
function blur(points, passes) {
  const { length } = points;
  let from = points.slice();
  let to = new Float32Array(length);
  for (let pass = 0; pass < passes; pass++) {
    for (let at = 0; at < length; at++) {
      const before = from[at < 2 ? at + length - 2 : at - 2];
      const after = from[at + 2 < length ? at + 2 : at + 2 - length];
      to[at] = (before + after) / 4 + from[at] / 2;
    }
    [from, to] = [to, from];
  }
  return from;
}

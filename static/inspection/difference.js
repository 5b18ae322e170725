// Where an outline and its reference disagree.

/** @import { Outline } from "../viewer/outline.js" */
/** @import { Panel } from "../viewer/panel.js" */
/** @import { Plane } from "../viewer/planes.js" */
import { PLANES } from "../viewer/planes.js";

export const REFERENCE_COLOUR = "#ffffff";
// Orange and blue stay apart for those who confuse red and green.
const EXTRA_COLOUR = "#ff7a1a";
const MISSED_COLOUR = "#2f9bff";
const OPACITY = 0.6;

/** @typedef {{label: string, colour: string, filled?: boolean}} LegendEntry */

/** @type {LegendEntry[]} */
export const DIFFERENCE_LEGEND = [
  { label: "Reference", colour: REFERENCE_COLOUR },
  { label: "Too much", colour: EXTRA_COLOUR, filled: true },
  { label: "Too little", colour: MISSED_COLOUR, filled: true },
];

/**
 * Either outline may be missing, and then all of the other differs.
 * @param {CanvasRenderingContext2D} ctx @param {Panel} panel @param {number} index
 * @param {Outline | undefined} outline @param {Outline | undefined} reference
 */
export function drawDifference(ctx, { plane, place }, index, outline, reference) {
  /** @param {number} across */
  const x = (across) => Math.round(place.left + across * place.width);
  /** @param {number} down */
  const y = (down) => Math.round(place.top + down * place.height);
  /** @type {(start: number, stop: number, row: number) => void} */
  const fill = (start, stop, row) =>
    ctx.fillRect(x(start), y(row), x(stop) - x(start), y(row + 1) - y(row));
  ctx.globalAlpha = OPACITY;
  ctx.fillStyle = EXTRA_COLOUR;
  eachRunOutside(outline, reference, plane, index, fill);
  ctx.fillStyle = MISSED_COLOUR;
  eachRunOutside(reference, outline, plane, index, fill);
  ctx.globalAlpha = 1;
}

/**
 * In each plane the slice on which the two differ most; nothing if they are the same.
 * @param {Outline | undefined} outline @param {Outline | undefined} reference @param {number[]} shape
 */
export function largestDifference(outline, reference, shape) {
  const areas = shape.map((size) => new Int32Array(size));
  for (let slice = 0; slice < shape[2]; slice++) {
    /** @type {(start: number, stop: number, row: number) => void} */
    const count = (start, stop, row) => {
      for (let column = start; column < stop; column++) areas[0][column]++;
      areas[1][row] += stop - start;
      areas[2][slice] += stop - start;
    };
    eachRunOutside(outline, reference, PLANES.axial, slice, count);
    eachRunOutside(reference, outline, PLANES.axial, slice, count);
  }
  return areas[2].some(Boolean) ? areas.map((each) => each.indexOf(Math.max(...each))) : undefined;
}

/**
 * Visit each run of voxels, along a row of the slice, that is in `outline` and not in `other`.
 * @param {Outline | undefined} outline @param {Outline | undefined} other
 * @param {Plane} plane @param {number} index
 * @param {(start: number, stop: number, row: number) => void} visit
 */
function eachRunOutside(outline, other, plane, index, visit) {
  if (!outline?.areas[plane.through][index]) return;
  const { cells, width, height, left, top } = outline.cut(plane, index);
  const cover = other?.areas[plane.through][index] ? other.cut(plane, index) : undefined;
  /** @param {number} across @param {number} down */
  const covered = (across, down) =>
    cover !== undefined &&
    across >= cover.left &&
    across < cover.left + cover.width &&
    cover.cells[(down - cover.top) * cover.width + across - cover.left] === 1;
  for (let y = 0; y < height; y++) {
    // A cut has a border of background, so no run begins at 0 and every run ends.
    for (let x = 0, from = 0; x < width; x++) {
      if (cells[y * width + x] && !covered(left + x, top + y)) from ||= x;
      else if (from) {
        visit(left + from, left + x, top + y);
        from = 0;
      }
    }
  }
}

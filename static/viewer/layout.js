// How the panels of one side share its area.

import { clamp } from "./dom.js";

// In CSS pixels. A smaller panel is too small to judge an outline in.
export const SMALLEST_PANEL = 200;
// The share of the area that the large one of three panels may take.
const LARGE_SHARE = [0.55, 0.68];

/**
 * The grid that makes the panels largest, and the side of the square that then fits in each.
 * @param {{clientWidth: number, clientHeight: number}} area @param {number} planes @param {number} images
 */
export function bestGrid({ clientWidth, clientHeight }, planes, images) {
  const count = planes * images;
  // With several planes and several images, a row or a column is always one plane.
  const table = planes > 1 && images > 1;
  const choices = table ? [images, planes] : Array.from({ length: count }, (_, at) => at + 1);
  return choices
    .map((columns) => {
      const rows = Math.ceil(count / columns);
      const size = Math.min(clientWidth / columns, clientHeight / rows);
      return { columns, rows, size, byColumn: table && columns !== images };
    })
    .reduce((best, each) => (each.size > best.size ? each : best));
}

/**
 * One large panel, with two small ones beside or below it. The large one is square if it can be.
 * @param {{clientWidth: number, clientHeight: number}} area
 */
export function oneLarge({ clientWidth, clientHeight }) {
  const square = Math.min(clientWidth, clientHeight) / Math.max(clientWidth, clientHeight, 1);
  const share = clamp(square, LARGE_SHARE[0], LARGE_SHARE[1]);
  return { small: clientWidth >= clientHeight ? "beside" : "below", share };
}

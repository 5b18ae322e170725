// What is drawn over a slice. Exact outlines are rectangles on whole device pixels: they stay crisp,
// keep their width at any zoom, and need no GPU to be quick.

/** @import { Outline } from "./outline.js" */
/** @import { Plane } from "./planes.js" */
/** @typedef {CanvasRenderingContext2D} Context */

/**
 * From voxel corners to canvas pixels: x = left + across * width, y = top + down * height.
 * @typedef {{left: number, top: number, width: number, height: number}} Placement
 *
 * @typedef {object} DrawnOutline
 * @property {Outline} outline
 * @property {string} colour As #rrggbb.
 * @property {boolean} [dimmed] A neighbour: thin, faint, never filled, and not on the slice bar.
 */

// By position on its side, never by source: the rated outline, then the reference in a review.
export const OUTLINE_COLOURS = ["#ffb000", "#00d2ff"];
export const MARK_COLOUR = "#ff5470";
const CROSSHAIR_COLOUR = "#7fe0a080";
const FILL_OPACITY = 0.25;
const DIMMED_OPACITY = 0.75;
export const MARK_RADIUS = 11;

/** @param {number} size In CSS pixels. */
export const device = (size) => Math.max(1, Math.round(size * devicePixelRatio));

/**
 * @param {Context} ctx @param {{place: Placement, plane: Plane}} panel @param {number} index
 * @param {DrawnOutline} drawn @param {{fill: boolean, smoothOutlines: boolean}} style
 */
export function drawOutline(ctx, { place, plane }, index, { outline, colour, dimmed }, style) {
  if (!outline.areas[plane.through][index]) return;
  // A line of one device pixel is several times quicker to draw than any wider one.
  const width = dimmed ? Math.max(1, Math.floor(devicePixelRatio)) : device(1.5);
  const path = style.smoothOutlines && pathOf(place, outline.contours(plane, index));
  ctx.fillStyle = ctx.strokeStyle = colour;
  if (style.fill && !dimmed) {
    ctx.globalAlpha = FILL_OPACITY;
    if (path) ctx.fill(path);
    else rectangles(ctx, place, outline.trace(plane, index).spans, 0);
  }
  ctx.globalAlpha = dimmed ? DIMMED_OPACITY : 1;
  ctx.lineWidth = width;
  ctx.lineJoin = "bevel";
  if (path) ctx.stroke(path);
  else rectangles(ctx, place, outline.trace(plane, index).edges, width);
  ctx.globalAlpha = 1;
}

/** @param {Placement} place @param {Float32Array[]} contours */
function pathOf({ left, top, width, height }, contours) {
  const path = new Path2D();
  for (const points of contours) {
    path.moveTo(left + points[0] * width, top + points[1] * height);
    for (let at = 2; at < points.length; at += 2) {
      path.lineTo(left + points[at] * width, top + points[at + 1] * height);
    }
    path.closePath();
  }
  return path;
}

/** @param {Context} ctx @param {Placement} place @param {number[]} corners @param {number} grow */
function rectangles(ctx, { left, top, width, height }, corners, grow) {
  const half = grow >> 1;
  for (let at = 0; at < corners.length; at += 4) {
    const x0 = Math.round(left + corners[at] * width);
    const y0 = Math.round(top + corners[at + 1] * height);
    const x1 = Math.round(left + corners[at + 2] * width);
    const y1 = Math.round(top + corners[at + 3] * height);
    ctx.fillRect(x0 - half, Math.min(y0, y1) - half, x1 - x0 + grow, Math.abs(y1 - y0) + grow);
  }
}

/** The middle stays clear, since that is where the reader looks. @param {Context} ctx @param {number[]} at */
export function drawCrosshair(ctx, at) {
  const [x, y] = at.map(Math.round);
  const [gap, line] = [device(28), device(1)];
  ctx.fillStyle = CROSSHAIR_COLOUR;
  ctx.fillRect(0, y, Math.max(0, x - gap), line);
  ctx.fillRect(x + gap, y, ctx.canvas.width, line);
  ctx.fillRect(x, 0, line, Math.max(0, y - gap));
  ctx.fillRect(x, y + gap, line, ctx.canvas.height);
}

/** @param {Context} ctx @param {number[]} at @param {string} label */
export function drawMark(ctx, [x, y], label) {
  ctx.strokeStyle = ctx.fillStyle = MARK_COLOUR;
  ctx.lineWidth = device(2);
  ctx.beginPath();
  ctx.arc(x, y, device(MARK_RADIUS), 0, 2 * Math.PI);
  ctx.stroke();
  ctx.font = `600 ${device(13)}px system-ui, sans-serif`;
  ctx.fillText(label, x + device(MARK_RADIUS + 3), y - device(MARK_RADIUS / 2));
}

/** The longest of 1, 2, 5, 10, 20... mm that is no longer than this. @param {number} mm */
export function roundLength(mm) {
  const decade = 10 ** Math.floor(Math.log10(mm));
  return decade * ([5, 2].find((digit) => digit * decade <= mm) ?? 1);
}

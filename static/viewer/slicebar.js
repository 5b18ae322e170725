/** @import { DrawnOutline } from "./overlays.js" */
/** @import { Plane } from "./planes.js" */
/** @import { View } from "./view.js" */
import { fitCanvas } from "./dom.js";
import { MARK_COLOUR, OUTLINE_COLOURS, device } from "./overlays.js";

const WAITING = "#0b0e12";
const ARRIVED = "#222831";
const HERE = "#ffffff";
const SEEN_COLOURS = ["#806020", "#1c6c80"];
const SEEN_OPACITY = "70";
// The share of the bar that even one stray voxel gets.
const LEAST_REACH = 0.3;

/**
 * The whole stack from bottom to top. An outlined slice's tick grows with its area, and is bright
 * until the slice has been seen.
 * @param {HTMLCanvasElement} canvas @param {View} view @param {Plane} plane @param {number} side
 * @param {DrawnOutline[]} drawn
 */
export function drawSliceBar(canvas, view, plane, side, drawn) {
  const ctx = fitCanvas(canvas);
  const { width, height } = canvas;
  const count = view.facts.shape[plane.through];
  /** @param {number} index @param {number} from @param {number} to */
  const tick = (index, from, to) => {
    const thickness = Math.max(device(2), Math.ceil(height / count));
    const y = ((count - 1 - index) * (height - thickness)) / Math.max(1, count - 1);
    ctx.fillRect(
      Math.round(from * width),
      Math.round(y),
      Math.round((to - from) * width),
      thickness,
    );
  };
  const waiting = plane.through === 2 && view.scan.arrived < count;
  ctx.fillStyle = waiting ? WAITING : ARRIVED;
  ctx.fillRect(0, 0, width, height);
  ctx.fillStyle = ARRIVED;
  if (waiting) view.scan.slices.forEach((_, index) => tick(index, 0, 1));

  const outlines = drawn.filter(({ dimmed }) => !dimmed);
  const { seen } = view.coverage[plane.name];
  outlines.forEach(({ outline, colour }, lane) => {
    const areas = outline.areas[plane.through];
    const seenColour = SEEN_COLOURS[OUTLINE_COLOURS.indexOf(colour)] ?? colour + SEEN_OPACITY;
    const largest = Math.max(...areas);
    areas.forEach((area, index) => {
      if (!area) return;
      const reach = LEAST_REACH + (1 - LEAST_REACH) * Math.sqrt(area / largest);
      ctx.fillStyle = seen.has(index) ? seenColour : colour;
      tick(index, lane / outlines.length, (lane + reach) / outlines.length);
    });
  });
  ctx.fillStyle = MARK_COLOUR;
  for (const mark of view.marks) if (mark.side === side) tick(mark.voxel[plane.through], 0.5, 1);

  const middle = ((count - 0.5 - view.voxel[plane.through]) * height) / count;
  ctx.fillStyle = HERE;
  ctx.fillRect(0, Math.round(middle - device(1.5)), width, device(3));
}

/** @param {HTMLCanvasElement} canvas @param {number} count @param {PointerEvent} event */
export function sliceUnder(canvas, count, event) {
  const { bottom, height } = canvas.getBoundingClientRect();
  return Math.floor(((bottom - event.clientY) / height) * count);
}

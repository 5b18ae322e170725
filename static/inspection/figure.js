// What the viewer shows, drawn again as one picture whose size does not depend on the window's.

/** @import { View } from "../viewer/view.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
/** @import { LegendEntry } from "./difference.js" */
import { context } from "../viewer/dom.js";
import { roundLength } from "../viewer/overlays.js";
import { Panel } from "../viewer/panel.js";

const TILE = 900;
// The viewer's lines keep their width in CSS pixels, so this sets how heavy they are in a tile.
const DRAWN_AT = 600;
const GAP = 8;
const LINE = 52;
const MARGIN = 20;
const SWATCH = 40;
const FONT = "30px Helvetica, Arial, sans-serif";
const MOST_ACROSS = 4;

/**
 * @typedef {object} Labels
 * @property {string} title
 * @property {(side: number) => string} captionOf
 * @property {LegendEntry[]} legend
 */

/**
 * With several panels for each source, a source is a column. Otherwise panels run in rows.
 * @param {Viewer} viewer @param {View} view @param {Panel[][]} sides The panels of each side.
 * @param {Labels} labels
 */
export function drawFigure(viewer, view, sides, { title, captionOf, legend }) {
  const table = sides.length > 1 && sides[0].length > 1;
  const panels = table ? sides[0].flatMap((_, row) => sides.map((side) => side[row])) : sides.flat();
  const columns = table ? sides.length : Math.ceil(panels.length / Math.ceil(panels.length / MOST_ACROSS));
  const canvas = document.createElement("canvas");
  const ctx = context(canvas);
  const width = columns * (TILE + GAP) - GAP;
  const rowHeight = TILE + LINE;
  const bottom = LINE + Math.ceil(panels.length / columns) * rowHeight;
  ctx.font = FONT;
  const keys = placeLegend(ctx, legend, width);
  [canvas.width, canvas.height] = [width, bottom + (keys.at(-1)?.y ?? 0) + LINE];
  ctx.textBaseline = "middle";
  ctx.font = `bold ${FONT}`;
  ctx.fillStyle = "#fff";
  ctx.fillText(title, MARGIN, LINE / 2 + 4, width - 2 * MARGIN);
  ctx.font = FONT;
  panels.forEach((panel, at) => {
    ctx.save();
    ctx.translate((at % columns) * (TILE + GAP), LINE + Math.floor(at / columns) * rowHeight);
    ctx.fillText(captionOf(panel.side), MARGIN, LINE / 2, TILE - 2 * MARGIN);
    ctx.translate(0, LINE);
    drawTile(ctx, viewer, view, panel);
    ctx.restore();
  });
  for (const { label, colour, filled, x, y } of keys) {
    const [middle, height] = [bottom + y + LINE / 2, filled ? 24 : 5];
    ctx.fillStyle = colour;
    ctx.fillRect(x, middle - height / 2, SWATCH, height);
    ctx.fillStyle = "#fff";
    ctx.fillText(label, x + SWATCH + GAP, middle, width - SWATCH - 3 * MARGIN);
  }
  return canvas;
}

/** @param {CanvasRenderingContext2D} ctx @param {LegendEntry[]} legend @param {number} width */
function placeLegend(ctx, legend, width) {
  let [x, y] = [MARGIN, 0];
  return legend.map((entry) => {
    const room = SWATCH + GAP + ctx.measureText(entry.label).width + MARGIN;
    if (x > MARGIN && x + room > width) [x, y] = [MARGIN, y + LINE];
    const placed = { ...entry, x, y };
    x += room + MARGIN;
    return placed;
  });
}

/** @param {CanvasRenderingContext2D} ctx @param {Viewer} viewer @param {View} view @param {Panel} shown */
function drawTile(ctx, viewer, view, { plane, image, side }) {
  const panel = new Panel(plane, image, side);
  const size = `${Math.max(DRAWN_AT, TILE / devicePixelRatio)}px`;
  Object.assign(panel.canvas.style, { width: size, height: size });
  document.body.append(panel.root);
  panel.draw(view, { ...viewer.style, crosshair: false }, viewer.outlinesOf(view, side), viewer.painters);
  panel.root.remove();
  ctx.drawImage(panel.canvas, 0, 0, TILE, TILE);

  const { images, spacing_mm, oriented } = view.facts;
  const [near, middle, far] = [MARGIN * 1.5, TILE / 2, TILE - MARGIN * 1.5];
  const [level, width] = view.windows[image].map(Math.round);
  ctx.shadowColor = "#000";
  ctx.shadowBlur = 6;
  ctx.fillText([images[image].label, plane.name].filter(Boolean).join(" · "), MARGIN, near, middle - LINE);
  if (images[image].hounsfield) ctx.fillText(`W ${width} L ${level}`, MARGIN, far);
  ctx.textAlign = "center";
  const edges = [
    [near, middle],
    [far, middle],
    [middle, near],
    [middle, far],
  ];
  if (oriented) edges.forEach(([x, y], at) => ctx.fillText(plane.edges[at], x, y));
  const pixelsPerMm = ((panel.place.width / spacing_mm[plane.across]) * TILE) / panel.canvas.width;
  const mm = roundLength(TILE / 4 / pixelsPerMm);
  const length = mm * pixelsPerMm;
  ctx.fillRect(far - length, far, length, 4);
  ctx.fillText(`${mm} mm`, far - length / 2, far - MARGIN);
}

/** @param {HTMLCanvasElement} canvas @param {string} name */
export function download(canvas, name) {
  canvas.toBlob((picture) => {
    if (!picture) return alert("The figure is too large for this browser. Show fewer sources or panels.");
    const href = URL.createObjectURL(picture);
    Object.assign(document.createElement("a"), { href, download: `${name}.png` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

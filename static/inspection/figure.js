// What the viewer shows, drawn again as one picture whose size does not depend on the window's.

/** @import { View } from "../viewer/view.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
/** @import { LegendEntry } from "./difference.js" */
import { context } from "../viewer/dom.js";
import { drawOutline, roundLength } from "../viewer/overlays.js";
import { Panel } from "../viewer/panel.js";

const TILE = 900;
// Lines are as heavy as on a screen with this many pixels to a CSS pixel, so that they last in print.
const LINE_SCALE = 2;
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
 * @property {LegendEntry[]} legend The structures in view are added to it.
 */

/**
 * With several panels for each source, a source is a column. Otherwise panels run in rows.
 * @param {Viewer} viewer @param {View} view @param {Panel[][]} sides The panels of each side.
 * @param {Labels} labels
 */
export function drawFigure(viewer, view, sides, { title, captionOf, legend }) {
  const table = sides.length > 1 && sides[0].length > 1;
  const shown = table ? sides[0].flatMap((_, row) => sides.map((side) => side[row])) : sides.flat();
  const panels = shown.map((panel) => redrawn(viewer, view, panel));
  const rows = table ? sides[0].length : Math.ceil(panels.length / MOST_ACROSS);
  const columns = Math.ceil(panels.length / rows);
  const canvas = document.createElement("canvas");
  const ctx = context(canvas);
  const width = columns * (TILE + GAP) - GAP;
  const rowHeight = TILE + LINE;
  const bottom = LINE + rows * rowHeight;
  ctx.font = FONT;
  const keys = placeLegend(ctx, [...legend, ...structuresInView(viewer, view, panels)], width);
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
    drawTile(ctx, view, panel);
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

/** A square copy of the panel. @param {Viewer} viewer @param {View} view @param {Panel} shown */
function redrawn(viewer, view, { plane, image, side }) {
  const panel = new Panel(plane, image, side);
  const size = `${TILE / devicePixelRatio}px`;
  Object.assign(panel.canvas.style, { width: size, height: size });
  const style = { ...viewer.style, crosshair: false };
  // A panel takes its size from the page.
  document.body.append(panel.root);
  panel.draw(view, style, [], viewer.painters);
  panel.root.remove();

  const scale = LINE_SCALE / devicePixelRatio;
  const { left, top, width, height } = panel.place;
  const place = { left: left / scale, top: top / scale, width: width / scale, height: height / scale };
  const ctx = context(panel.canvas);
  ctx.scale(scale, scale);
  for (const drawn of viewer.outlinesOf(view, side).reverse()) {
    drawOutline(ctx, { place, plane }, view.voxel[plane.through], drawn, style);
  }
  return panel;
}

/** @param {Viewer} viewer @param {View} view @param {Panel[]} panels @returns {LegendEntry[]} */
function structuresInView(viewer, view, panels) {
  /** @param {import("../viewer/outline.js").Outline} own @param {Panel} panel */
  const inView = (own, { side, plane, place }) =>
    viewer.outlinesOf(view, side).some(({ outline }) => outline === own) &&
    own.trace(plane, view.voxel[plane.through]).edges.some((across, at, edges) => {
      const pixel = [place.left + across * place.width, place.top + edges[at + 1] * place.height];
      return at % 2 === 0 && pixel.every((each) => each >= 0 && each <= TILE);
    });
  return view.scan.structures
    .filter(({ sides }) => panels.some((panel) => inView(sides[panel.side][0], panel)))
    .map(({ name, colour }) => ({ label: name, colour }));
}

/** @param {CanvasRenderingContext2D} ctx @param {View} view @param {Panel} panel */
function drawTile(ctx, view, { canvas, plane, image, place }) {
  /** Edged in black, to be read over bone. @param {string} text @param {number} x @param {number} y */
  const write = (text, x, y) => {
    ctx.strokeText(text, x, y, TILE / 2 - LINE);
    ctx.fillText(text, x, y, TILE / 2 - LINE);
  };
  ctx.drawImage(canvas, 0, 0, TILE, TILE);
  Object.assign(ctx, { strokeStyle: "#000", lineWidth: 6, lineJoin: "round" });
  const { images, spacing_mm, oriented } = view.facts;
  const [near, middle, far] = [MARGIN * 1.5, TILE / 2, TILE - MARGIN * 1.5];
  const [level, width] = view.windows[image].map(Math.round);
  write([images[image].label, plane.name].filter(Boolean).join(" · "), MARGIN, near);
  if (images[image].hounsfield) write(`W ${width} L ${level}`, MARGIN, far);
  ctx.textAlign = "center";
  const [xs, ys] = [
    [near, far, middle, middle],
    [middle, middle, near, far],
  ];
  if (oriented) [...plane.edges].forEach((letter, at) => write(letter, xs[at], ys[at]));
  const pixelsPerMm = ((place.width / spacing_mm[plane.across]) * TILE) / canvas.width;
  const mm = roundLength(TILE / 4 / pixelsPerMm);
  const length = mm * pixelsPerMm;
  ctx.strokeRect(far - length, far, length, 4);
  ctx.fillRect(far - length, far, length, 4);
  write(`${mm} mm`, far - length / 2, far - MARGIN);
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

/** @import { Region } from "./coverage.js" */
/** @import { DrawnOutline, Placement } from "./overlays.js" */
/** @import { Plane } from "./planes.js" */
/** @import { View } from "./view.js" */
import { contains, overlap } from "./coverage.js";
import { element, elements, find, fitCanvas, setText } from "./dom.js";
import * as overlays from "./overlays.js";
import { SlicePicture } from "./pixels.js";
import { drawSliceBar } from "./slicebar.js";

const SCALE_BAR_PIXELS = 110;
// The share of the panel that an outline fills after zooming out to it.
const OUTLINE_SHARE = 0.9;
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, useGrouping: false });

/**
 * The reader's own choices, which last from case to case.
 * @typedef {object} Style
 * @property {boolean} hidden
 * @property {boolean} fill
 * @property {boolean} map
 * @property {boolean} reference
 * @property {boolean} others Whether the structures beside the current one are drawn.
 * @property {boolean} smooth Of the image's pixels.
 * @property {boolean} smoothOutlines The protocol's choice.
 * @property {boolean} crosshair
 *
 * Draws over a panel's outlines, in its canvas pixels.
 * @typedef {(ctx: CanvasRenderingContext2D, panel: Panel, view: View) => void} Painter
 */

/** One plane of one image, with one side's outlines. */
export class Panel {
  /** @type {Placement} */
  place = { left: 0, top: 0, width: 1, height: 1 };

  /** @param {Plane} plane @param {number} image @param {number} side */
  constructor(plane, image, side) {
    this.plane = plane;
    this.image = image;
    this.side = side;
    const copy = document.importNode(find("#panel", HTMLTemplateElement).content, true);
    this.root = element(".panel", copy);
    this.root.dataset.plane = plane.name;
    this.canvas = find(".picture", HTMLCanvasElement, this.root);
    this.bar = find(".slice-bar", HTMLCanvasElement, this.root);
    this.picture = new SlicePicture(plane, image);
    this.edges = elements(".edge", this.root);
    this.edges.forEach((edge, at) => setText(edge, plane.edges[at]));
  }

  /**
   * Draws the slice and its outline together, and tells whether the slice was there to draw.
   * @param {View} view @param {Style} style @param {DrawnOutline[]} drawn The first lies on top.
   * @param {Painter[]} painters
   */
  draw(view, style, drawn, painters) {
    const ctx = fitCanvas(this.canvas);
    if (!this.canvas.width || !this.canvas.height) return false;
    const index = view.voxel[this.plane.through];
    const shown = view.scan.shows(this.plane, index, view.structure.sides.flat());
    this.#place(view);
    this.#drawImage(ctx, view, style);
    // A plane that cuts across the axial slices always has some to show, and fills in from there.
    const begun = shown || this.plane.through !== 2;
    if (begun && !style.hidden) {
      this.#drawOverlays(ctx, view, style, drawn);
      for (const paint of painters) paint(ctx, this, view);
      this.#drawMarks(ctx, view);
    }
    if (shown && !style.hidden) view.coverage[this.plane.name].record(index, this.#region());
    drawSliceBar(this.bar, view, this.plane, this.side, drawn);
    return shown;
  }

  /** Kept apart from drawing, so that the panels share one layout in a frame. @param {View} view */
  caption(view) {
    const { images, shape, spacing_mm, oblique_degrees, oriented } = view.facts;
    const { name, across, through } = this.plane;
    const [level, width] = view.windows[this.image].map(figures.format);
    const tilt = oblique_degrees ? ` (oblique ${oblique_degrees}°)` : "";
    const where = `${name}${tilt} ${view.voxel[through] + 1}/${shape[through]}`;
    for (const edge of this.edges) if (edge.hidden === oriented) edge.hidden = !oriented;
    this.#setText(".title", [images[this.image].label, where].filter(Boolean).join(" · "));
    this.#setText(".window", `W ${width} L ${level}`);
    this.#setText(".remark", this.#remark(view));
    const pixelsPerMm = this.place.width / spacing_mm[across] / devicePixelRatio;
    const longest = Math.min(SCALE_BAR_PIXELS, this.canvas.width / devicePixelRatio / 3);
    const mm = overlays.roundLength(longest / pixelsPerMm);
    this.#setText(".scale", `${figures.format(mm)} mm`).style.width = `${mm * pixelsPerMm}px`;
  }

  /**
   * The point in the volume under a place in the window.
   * @param {View} view @param {{clientX: number, clientY: number}} pointer
   */
  pointAt(view, { clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { place, plane } = this;
    const point = view.voxel.map((at) => at + 0.5);
    point[plane.across] = ((clientX - left) * devicePixelRatio - place.left) / place.width;
    point[plane.down] = ((clientY - top) * devicePixelRatio - place.top) / place.height;
    return point;
  }

  /** The canvas pixel at a voxel's centre. @param {number[]} voxel */
  pixelOf(voxel) {
    const { left, top, width, height } = this.place;
    const { across, down } = this.plane;
    return [left + (voxel[across] + 0.5) * width, top + (voxel[down] + 0.5) * height];
  }

  /** @param {View} view */
  marksHere(view) {
    const { through } = this.plane;
    return view.marks.filter(
      (mark) => mark.side === this.side && mark.voxel[through] === view.voxel[through],
    );
  }

  /** @param {View} view @param {number} right @param {number} lower In CSS pixels. */
  pan(view, right, lower) {
    const centre = [...view.centre];
    centre[this.plane.across] -= (right * devicePixelRatio) / this.place.width;
    centre[this.plane.down] -= (lower * devicePixelRatio) / this.place.height;
    view.centreOn(centre);
  }

  /** Go to the next outlined slice, and pan and zoom out as far as its outline needs. @param {View} view */
  goToNextOutline(view) {
    const { name, across, down, through } = this.plane;
    const index = view.coverage[name].nextAfter(view.voxel[through]);
    if (index === undefined) return;
    view.goToSlice(this.plane, index);
    this.#place(view);
    const [shown, outline] = [this.#region(), view.coverage[name].extent(index)];
    if (contains(shown, outline)) return;
    const room = Math.min(
      (shown.right - shown.left) / (outline.right - outline.left),
      (shown.bottom - shown.top) / (outline.bottom - outline.top),
    );
    const centre = [...view.centre];
    centre[across] = (outline.left + outline.right) / 2;
    centre[down] = (outline.top + outline.bottom) / 2;
    view.centreOn(centre);
    view.zoomBy(Math.min(1, room * OUTLINE_SHARE), centre);
  }

  /** What the canvas shows of its plane, to the nearest pixel. @returns {Region} */
  #region() {
    const { left, top, width, height } = this.place;
    const xs = [-1, this.canvas.width + 1].map((x) => (x - left) / width);
    const ys = [-1, this.canvas.height + 1].map((y) => (y - top) / height);
    return { left: xs[0], right: xs[1], top: Math.min(...ys), bottom: Math.max(...ys) };
  }

  /** @param {View} view */
  #place({ facts: { spacing_mm }, field, zoom, centre }) {
    const { across, down, downward } = this.plane;
    const fit = Math.min(
      this.canvas.width / (field[across] * spacing_mm[across]),
      this.canvas.height / (field[down] * spacing_mm[down]),
    );
    const width = fit * zoom * spacing_mm[across];
    const height = fit * zoom * spacing_mm[down] * downward;
    const left = this.canvas.width / 2 - centre[across] * width;
    this.place = { left, top: this.canvas.height / 2 - centre[down] * height, width, height };
  }

  /** @param {CanvasRenderingContext2D} ctx @param {View} view @param {Style} style */
  #drawImage(ctx, view, style) {
    const { left, top, width, height } = this.place;
    this.picture.update(view, style.map && !style.hidden ? view.facts.sides[this.side].map : null);
    ctx.clearRect(0, 0, this.canvas.width, this.canvas.height);
    ctx.imageSmoothingEnabled = style.smooth;
    ctx.setTransform(width, 0, 0, height, left, top);
    ctx.drawImage(this.picture.canvas, 0, 0);
    ctx.resetTransform();
  }

  /** @param {CanvasRenderingContext2D} ctx @param {View} view @param {Style} style @param {DrawnOutline[]} drawn */
  #drawOverlays(ctx, view, style, drawn) {
    if (style.crosshair) overlays.drawCrosshair(ctx, this.pixelOf(view.voxel));
    const region = this.#region();
    for (const each of [...drawn].reverse()) {
      const { box } = each.outline;
      const [[left, right], [top, bottom]] = [box[this.plane.across], box[this.plane.down]];
      if (!overlap(region, { left, top, right, bottom })) continue;
      overlays.drawOutline(ctx, this, view.voxel[this.plane.through], each, style);
    }
  }

  /** @param {CanvasRenderingContext2D} ctx @param {View} view */
  #drawMarks(ctx, view) {
    for (const mark of this.marksHere(view)) {
      overlays.drawMark(ctx, this.pixelOf(mark.voxel), mark.label ?? "");
    }
  }

  /** @param {View} view */
  #remark({ scan, structure, voxel }) {
    const { through } = this.plane;
    if (through === 2 ? !scan.slices[voxel[2]] : scan.arrived < scan.depth) {
      if (scan.failure) return "These slices have not arrived. Trying again…";
      return `Loading… ${Math.floor((100 * scan.arrived) / scan.depth)}%`;
    }
    const [outline] = structure.sides[this.side];
    if (!outline) return "There is no outline of this structure here.";
    return outline.empty ? "This segmentation is empty: nothing is outlined on any slice." : "";
  }

  /** @param {string} selector @param {string} text */
  #setText(selector, text) {
    const target = element(selector, this.root);
    setText(target, text);
    return target;
  }
}

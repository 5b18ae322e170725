/** @import { Cut, Outline } from "../viewer/outline.js" */
/** @import { Panel } from "../viewer/panel.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
/** @import { EditHistory, SliceAddress, Step } from "./history.js" */
/** @import { Tool } from "./tools.js" */
import { element, setText } from "../viewer/dom.js";
import { PLANES } from "../viewer/planes.js";
import { counted } from "../viewer/status.js";
import { EditorControls } from "./controls.js";
import { fillHoles } from "./freehand.js";
import { outlinedRange } from "./intensities.js";
import { gapsIn, interpolate } from "./interpolate.js";
import { removeSmallIslands } from "./islands.js";
import { Section } from "./section.js";
import { Brush, Freehand, IslandRemover } from "./tools.js";

const volumes = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/**
 * @typedef {object} EditorHooks
 * @property {() => void} onEdit The history has changed.
 * @property {() => void} onSave
 * @property {() => void} onRegrade
 */

/** The tools and commands that change one mask, on the viewer's panels. */
export class Editor {
  /** Null while there is nothing to edit. @type {EditHistory | null} */
  history = null;
  /** Null when outlining from scratch. @type {Outline | null} */
  original = null;
  showsOriginal = false;
  /** The reader's tool, which lasts from case to case. */
  #tool = "push";
  #drawing = false;
  /** The range brush's bounds on each image. @type {number[][]} */
  #ranges = [];
  /** @type {{plane: string, cut: Cut} | null} */
  #copied = null;

  /** @param {Viewer} viewer @param {EditorHooks} hooks */
  constructor(viewer, hooks) {
    this.viewer = viewer;
    this.hooks = hooks;
    this.controls = new EditorControls(this);
    /** @type {Record<string, Tool>} */
    this.tools = {
      push: new Brush(this, "push"),
      paint: new Brush(this, "paint"),
      erase: new Brush(this, "erase"),
      redraw: new Freehand(this),
      range: new Brush(this, "range"),
      island: new IslandRemover(this),
    };
    for (const [name, tool] of Object.entries(this.tools)) viewer.tools.set(name, tool);
    // A browser takes a quick stroke for a fling, and then swallows the next tap on a button.
    const keepTouch = (/** @type {Event} */ event) =>
      viewer.tool in this.tools && event.preventDefault();
    viewer.stage.addEventListener("touchstart", keepTouch, { passive: false });
    viewer.painters.push((ctx, panel, view) => this.tools[viewer.tool]?.paint(ctx, panel, view));
  }

  /** Whether a command has to wait. */
  get busy() {
    return this.#drawing || !this.history;
  }

  /** @param {EditHistory} history @param {Outline | null} original */
  open(history, original) {
    Object.assign(this, { history, original });
    this.#ranges = [];
    this.#copied = null;
    this.controls.root.dataset.ready = "true";
    this.chooseTool(this.#tool === "island" ? "push" : this.#tool);
  }

  close() {
    for (const tool of Object.values(this.tools)) tool.cancel();
    this.history = this.original = null;
    this.controls.root.dataset.ready = "false";
    if (this.viewer.tool in this.tools) this.viewer.tool = "scroll";
  }

  /** @param {string} name One of `tools`, or of the viewer's own. */
  chooseTool(name) {
    this.viewer.tool = name;
    if (name in this.tools) this.#tool = name;
  }

  /** @param {string} text */
  say(text) {
    setText(element("#editor-hint"), text);
  }

  /** @param {Panel} panel */
  sectionIn({ plane }) {
    const { view } = this.viewer;
    return view && this.history && new Section(this.history.mask, plane, view.voxel[plane.through]);
  }

  /** The slice to draw on, if it can be seen. `commit` or `rollBack` must follow. @param {Panel} panel */
  beginEdit(panel) {
    const section = this.sectionIn(panel);
    if (!section || this.#drawing) return null;
    const arrived = panel.plane !== PLANES.axial || this.viewer.view?.scan.slices[section.index];
    this.say(arrived ? "" : "This slice has not arrived yet.");
    this.#drawing = Boolean(arrived);
    return arrived ? section : null;
  }

  /** Tells whether anything had changed. @param {SliceAddress | null} slice */
  commit(slice) {
    this.#drawing = false;
    const step = this.history?.commit(slice);
    if (step) this.hooks.onEdit();
    return Boolean(step);
  }

  rollBack() {
    this.#drawing = false;
    this.history?.rollBack();
  }

  undo() {
    this.#reveal(this.history?.undo());
  }

  redo() {
    this.#reveal(this.history?.redo());
  }

  /** Undo must not change a slice out of sight. @param {Step | undefined} step */
  #reveal(step) {
    if (!step) return;
    if (step.slice) this.viewer.view?.goToSlice(PLANES[step.slice.plane], step.slice.index);
    this.hooks.onEdit();
  }

  clearSlice() {
    const section = this.sectionIn(this.viewer.active);
    section?.clear();
    if (section && this.commit(section.address)) this.say(`Cleared ${nameOf(section)}.`);
  }

  fillHoles() {
    const section = this.sectionIn(this.viewer.active);
    if (section) fillHoles(section);
    if (section && !this.commit(section.address))
      this.say("The outline has no hole on this slice.");
  }

  /** @param {number} below_ml */
  removeIslands(below_ml) {
    if (!this.history) return;
    const count = removeSmallIslands(this.history.mask, below_ml);
    this.say(
      this.commit(null) ? `Removed ${counted(count, "island")}.` : "There is no such island.",
    );
  }

  copySlice() {
    const section = this.sectionIn(this.viewer.active);
    if (!section || section.empty) return this.say("Nothing is outlined on this slice.");
    this.#copied = { plane: section.plane.name, cut: section.cut() };
    this.say(`Copied ${nameOf(section)}. Go to another slice and paste it.`);
  }

  pasteSlice() {
    const section = this.sectionIn(this.viewer.active);
    const cut = this.#copied?.plane === section?.plane.name && this.#copied?.cut;
    if (!section || !cut) return this.say("Copy a slice of this plane first.");
    section.replaceWith(cut);
    this.commit(section.address);
  }

  fillGaps() {
    const { plane } = this.viewer.active;
    const gaps = this.history ? gapsIn(this.history.mask, plane) : [];
    if (gaps.length) this.#interpolate(gaps);
    else this.say(`No empty ${plane.name} slice lies between outlined ones.`);
  }

  interpolateBetweenEdits() {
    const ends = this.#editedEnds();
    if (ends.length) this.#interpolate([ends]);
    else this.say("First draw on two slices that have others between them.");
  }

  /** The last two slices drawn on, if there is something to interpolate between them. */
  #editedEnds() {
    const { plane } = this.viewer.active;
    const ends = this.history?.lastTwoSlices(plane.name) ?? [];
    const outlined = ends.every((index) => this.history?.mask.areas[plane.through][index]);
    return outlined && ends[1] - ends[0] > 1 ? ends : [];
  }

  /** @param {number[][]} pairs */
  #interpolate(pairs) {
    const { plane } = this.viewer.active;
    if (!this.history) return;
    for (const [first, last] of pairs) interpolate(this.history.mask, plane, first, last);
    this.commit(null);
    const count = pairs.reduce((sum, [first, last]) => sum + last - first - 1, 0);
    this.say(`Interpolated ${counted(count, `${plane.name} slice`)}. Scroll through to check.`);
  }

  /** It starts as that of the outline on screen, or else the brighter half of the window. @param {number} image */
  rangeOf(image) {
    const [level, width] = this.viewer.view?.windows[image] ?? [0, 0];
    return (this.#ranges[image] ??= this.#outlinedRange(image) ?? [level, level + width / 2]);
  }

  /** @param {number[]} bounds */
  setRange(bounds) {
    const { image } = this.viewer.active;
    const [low, high] = bounds.map((bound, at) =>
      Number.isFinite(bound) ? bound : this.rangeOf(image)[at],
    );
    this.#ranges[image] = [low, high];
    this.say(low > high ? "No intensity is in this range: its start is above its end." : "");
    this.viewer.change();
  }

  sampleRange() {
    const bounds = this.#outlinedRange(this.viewer.active.image);
    if (bounds) this.setRange(bounds);
    else this.say("Paint a little of the tissue on this slice first.");
  }

  /** @param {number} image */
  #outlinedRange(image) {
    const [section, scan] = [this.sectionIn(this.viewer.active), this.viewer.view?.scan];
    return scan && section && !section.empty ? outlinedRange(scan, image, section) : null;
  }

  /** Bring the sidebar up to date. */
  showState() {
    const { history, original } = this;
    const { view, tool, active } = this.viewer;
    if (!history || !view) return;
    const { label, hounsfield } = view.facts.images[active.image];
    const between = this.#editedEnds();
    const ml = (/** @type {number} */ count) =>
      `${volumes.format(count * history.mask.voxelMl)} mL`;
    const before = original?.areas[2].reduce((sum, area) => sum + area, 0);
    this.controls.show({
      tool,
      between,
      range:
        tool === "range"
          ? {
              label: [label, hounsfield ? "Hounsfield units" : "Intensities"]
                .filter(Boolean)
                .join(" · "),
              bounds: this.rangeOf(active.image),
            }
          : null,
      possible: {
        undo: history.done > 0,
        redo: history.done < history.steps.length,
        paste: this.#copied?.plane === active.plane.name,
        between: between.length > 0,
      },
      volume: ml(history.mask.count) + (before === undefined ? "" : `, was ${ml(before)}`),
    });
  }
}

/** @param {Section} section */
const nameOf = ({ plane, index }) => `${plane.name} slice ${index + 1}`;

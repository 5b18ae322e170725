/** @import { PointerTool } from "./gestures.js" */
/** @import { DrawnOutline } from "./overlays.js" */
/** @import { Painter, Style } from "./panel.js" */
/** @import { Plane } from "./planes.js" */
/** @import { Scan } from "./scan.js" */
import { bindControls } from "./controls.js";
import { element, elements, find, setPressed, setText } from "./dom.js";
import { Gestures } from "./gestures.js";
import { SMALLEST_PANEL, bestGrid, oneLarge } from "./layout.js";
import { MARK_RADIUS, OUTLINE_COLOURS, device } from "./overlays.js";
import { Panel } from "./panel.js";
import { PLANES } from "./planes.js";
import { View } from "./view.js";

// As many as the server accepts with one rating.
const MOST_MARKS = 100;
const PROGRESS_MS = 120;

/** The panels and toolbar of templates/reading/viewer.html. */
export class Viewer {
  root = element(".viewer");
  stage = element(".stage");
  presets = find("#presets", HTMLSelectElement);
  tool = "scroll";
  /** Whether each side shows only its active panel. */
  enlarged = false;
  /** @type {View | null} */
  view = null;
  /** @type {Panel[]} */
  panels = [];
  /** Called after every frame, with whether the case's image was in it. @type {(shown: boolean) => void} */
  onDraw = () => {};
  /** What a side's panels draw, the topmost first. A page may put its own here. @type {(view: View, side: number) => DrawnOutline[]} */
  outlinesOf = (view, side) => this.#structureOutlines(view, side);
  /** @type {Painter[]} */
  painters = [];
  /** Further tools, by the `data-tool` of their buttons. @type {Map<string, PointerTool>} */
  tools = new Map();
  /** By name, so that they stay hidden from case to case. The current one is always drawn. @type {Set<string>} */
  hiddenStructures = new Set();
  /** The headings of several sides, read when the first case is shown. */
  sideNames = ["Left outline", "Right outline"];
  /** At least one side must stay. @type {Set<number>} */
  hiddenSides = new Set();
  /** Of three panels, the place on its side of the one that is large. */
  #large = 0;
  #frame = 0;
  #progressTimer = 0;
  /** Whether the last frame lacked the axial slice that the reader is on. */
  #awaitingSlice = false;
  #layout = "";
  /** The reader's own choice; without one, panels that would be too small are enlarged. @type {boolean | null} */
  #enlarge = null;
  /** The buttons that choose the large or enlarged panel. @type {Map<HTMLElement, {plane?: Plane, image?: number}>} */
  #choosers = new Map();

  /**
   * @param {string[]} planes
   * @param {{marking: boolean, sets?: boolean, smooth?: boolean}} options With `sets`, structures have
   * their own colours and the view closes in on the current one. `smooth` is for outlines.
   */
  constructor(planes, { marking, sets = false, smooth = false }) {
    this.sets = sets;
    this.planes = planes.map((name) => PLANES[name]);
    this.marking = marking;
    /** @type {Style} */
    this.style = {
      hidden: false,
      fill: false,
      map: true,
      reference: true,
      others: true,
      smooth: true,
      smoothOutlines: smooth,
      crosshair: planes.length > 1,
    };
    /** The panel that keys act on. */
    this.active = new Panel(this.planes[0], 0, 0);
    bindControls(this);
    new ResizeObserver(() => this.change()).observe(this.stage);
  }

  /** @param {Scan} scan @param {number} [index] A structure whose outlines have loaded. */
  show(scan, index = scan.facts.current) {
    const view = (this.view = new View(scan, this.planes, this.sets, index));
    this.#buildPanels(view);
    this.#buildChoosers(view);
    this.#beginStructure(view);
    this.presets.hidden = !scan.facts.images.some((image) => image.hounsfield);
    element("[data-key=u]", this.root).hidden = scan.facts.sides.every((side) => side.map === null);
    scan.onChange = () => this.#sliceArrived(view);
    this.change();
    return view;
  }

  /** Turn to another structure of the case on screen. @param {number} index */
  select(index) {
    this.change((view) => {
      view.select(index);
      this.#beginStructure(view);
    });
  }

  /** @param {View} view */
  #beginStructure(view) {
    // A click that was meant to move the crosshair would leave a mark on the new outline.
    if (this.tool === "mark") this.tool = "scroll";
    if (this.sets) this.presets.selectedIndex = 0;
    this.applyPreset(view);
  }

  /** @param {View} view @param {number} side @returns {DrawnOutline[]} */
  #structureOutlines({ scan, structure }, side) {
    const current = structure.sides[side].slice(0, this.style.reference ? undefined : 1);
    const others = (this.style.others ? scan.structures : []).filter(
      (each) => each !== structure && !this.hiddenStructures.has(each.name),
    );
    return [
      ...current.map((outline, at) => ({
        outline,
        colour: this.sets && !at ? structure.colour : OUTLINE_COLOURS[at],
      })),
      ...others.flatMap(({ sides, colour }) =>
        (sides[side] ?? []).slice(0, 1).map((outline) => ({ outline, colour, dimmed: true })),
      ),
    ];
  }

  /** Take the case off the screen at once. @param {string} message */
  clear(message) {
    if (this.view) this.view.scan.onChange = () => {};
    this.view = null;
    this.stage.classList.add("empty");
    setText(element(".placeholder", this.root), message);
  }

  /** Apply a change, and draw in the next frame. @param {(view: View) => void} [change] */
  change(change) {
    if (!this.view) return;
    change?.(this.view);
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.view) this.#draw(this.view);
    });
  }

  /** @param {View} view */
  reset(view) {
    this.presets.selectedIndex = 0;
    this.#enlarge = null;
    view.reset();
  }

  toggleEnlarged() {
    this.enlarged = this.#enlarge = !this.enlarged;
  }

  /** @param {View} view */
  applyPreset(view) {
    view.usePreset(this.presets.value ? this.presets.value.split(",").map(Number) : null);
  }

  nextPreset() {
    this.presets.selectedIndex = (this.presets.selectedIndex + 1) % this.presets.length;
    this.change((view) => this.applyPreset(view));
  }

  nextPanel() {
    const panels = this.panels.filter(({ side }) => !this.hiddenSides.has(side));
    this.promote(panels[(panels.indexOf(this.active) + 1) % panels.length]);
  }

  /** Make a panel the active one, and of three the large one. @param {Panel} panel */
  promote(panel) {
    this.active = panel;
    this.#large = this.panels.filter(({ side }) => side === panel.side).indexOf(panel);
  }

  /** Mark this point in the active panel, or remove the mark there. @param {View} view @param {number[]} point */
  toggleMark(view, point) {
    const voxel = point.map(Math.floor);
    const inside = voxel.every((at, axis) => at >= 0 && at < view.facts.shape[axis]);
    if (!this.marking || !inside) return;
    const [x, y] = this.active.pixelOf(voxel);
    const near = this.active.marksHere(view).find((mark) => {
      const [markX, markY] = this.active.pixelOf(mark.voxel);
      return Math.hypot(markX - x, markY - y) <= device(MARK_RADIUS);
    });
    if (near) view.marks = view.marks.filter((mark) => mark !== near);
    else if (view.marks.length < MOST_MARKS) view.marks.push({ voxel, side: this.active.side });
  }

  /** The awaited slice is drawn at once. Others only show progress, which can wait. @param {View} view */
  #sliceArrived({ scan, voxel }) {
    if (this.#awaitingSlice && scan.slices[voxel[2]]) return this.change();
    if (this.#progressTimer) return;
    this.#progressTimer = setTimeout(() => {
      this.#progressTimer = 0;
      this.change();
    }, PROGRESS_MS);
  }

  /** @param {View} view */
  #buildPanels({ facts: { images, sides } }) {
    const layout = [images.length, sides.length].join();
    if (layout !== this.#layout) {
      this.#layout = layout;
      const groups = sides.map((_, side) =>
        this.planes.flatMap((plane) => images.map((_, image) => new Panel(plane, image, side))),
      );
      this.stage.replaceChildren(
        ...groups.map((panels, side) => {
          const copy = document.importNode(find("#side", HTMLTemplateElement).content, true);
          setText(element(".side-name", copy), sides.length > 1 ? this.sideNames[side] : "");
          element(".group", copy).append(...panels.map((panel) => panel.root));
          return copy;
        }),
      );
      this.panels = groups.flat();
      this.promote(this.panels[0]);
      for (const panel of this.panels) new Gestures(this, panel);
    }
    for (const panel of this.panels) panel.picture.forget();
  }

  /** @param {View} view */
  #buildChoosers({ facts: { images } }) {
    const planes = this.planes.map((plane) => ({ label: plane.name, plane }));
    const sequences = images.map(({ label }, image) => ({ label, image }));
    this.#choosers.clear();
    for (const { label, ...choice } of [planes, sequences].filter((each) => each.length > 1).flat()) {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.addEventListener("click", () => this.change(() => this.#choose(choice)));
      this.#choosers.set(button, choice);
    }
    element(".choosers", this.root).replaceChildren(...this.#choosers.keys());
  }

  /** @param {{plane?: Plane, image?: number}} choice */
  #choose({ plane = this.active.plane, image = this.active.image }) {
    const { side } = this.active;
    this.promote(
      this.panels.find((each) => each.plane === plane && each.image === image && each.side === side) ??
        this.active,
    );
  }

  /** @param {View} view */
  #draw(view) {
    const visible = this.#arrange(view);
    const outlines = view.facts.sides.map((_, side) => this.outlinesOf(view, side));
    const drawn = visible.filter((panel) =>
      panel.draw(view, this.style, outlines[panel.side], this.painters),
    );
    for (const panel of visible) panel.caption(view);
    this.#awaitingSlice = !view.scan.slices[view.voxel[2]];
    this.onDraw(drawn.length > 0);
  }

  /** Returns the panels that are to be drawn. @param {View} view */
  #arrange({ facts: { images } }) {
    for (const [at, side] of elements(".side", this.stage).entries()) {
      if (side.hidden !== this.hiddenSides.has(at)) side.hidden = !side.hidden;
    }
    const panels = this.panels.filter(({ side }) => !this.hiddenSides.has(side));
    const { plane, image } = this.active;
    if (!panels.includes(this.active)) {
      this.active = panels.find((each) => each.plane === plane && each.image === image) ?? this.active;
    }
    const area = element(".side:not([hidden]) .group", this.stage);
    const count = this.planes.length * images.length;
    const grid = bestGrid(area, this.planes.length, images.length);
    this.enlarged = count > 1 && (this.#enlarge ?? grid.size < SMALLEST_PANEL);
    // In a grid, three panels would leave a quarter black. Sequences that fit in a row stay equal.
    const uneven = !this.enlarged && count === 3 && (images.length === 1 || grid.columns === 2);
    for (const [at, panel] of panels.entries()) {
      panel.root.hidden = this.enlarged && (panel.plane !== plane || panel.image !== image);
      panel.root.classList.toggle("active", this.panels.length > 1 && panel === this.active);
      panel.root.classList.toggle("large", uneven && at % count === this.#large);
    }
    this.#showChoices(count > 1, uneven ? this.panels[this.#large] : this.enlarged && this.active);
    const { small, share } = oneLarge(area);
    const arrangement = uneven ? small : "";
    if (this.stage.dataset.small !== arrangement) this.stage.dataset.small = arrangement;
    const { columns, rows, byColumn } = this.enlarged ? bestGrid(area, 1, 1) : grid;
    this.stage.style.setProperty("--large", `${Math.round(100 * share)}%`);
    this.stage.style.setProperty("--columns", `${columns}`);
    this.stage.style.setProperty("--rows", `${rows}`);
    this.stage.classList.toggle("by-column", byColumn);
    this.stage.classList.remove("empty");
    return panels.filter((panel) => !panel.root.hidden);
  }

  /**
   * @param {boolean} several Whether a side has more panels than one.
   * @param {Panel | false} chosen The large or enlarged panel, if there is one.
   */
  #showChoices(several, chosen) {
    const { fill, map, reference, others } = this.style;
    /** @type {Record<string, boolean>} */
    const pressed = { [this.tool]: true, f: fill, u: map, o: reference, y: others, e: this.enlarged };
    for (const button of elements("[data-tool], [data-key][aria-pressed]", this.root)) {
      setPressed(button, Boolean(pressed[button.dataset.tool ?? button.dataset.key ?? ""]));
    }
    for (const [button, { plane, image }] of this.#choosers) {
      setPressed(button, chosen && (plane === chosen.plane || image === chosen.image));
    }
    element(".choosers", this.root).hidden = !chosen;
    element("[data-key=e]", this.root).hidden = !several;
    if (this.stage.dataset.using !== this.tool) this.stage.dataset.using = this.tool;
  }
}

/** @import { Style } from "./panel.js" */
/** @import { Plane } from "./planes.js" */
/** @import { Scan } from "./scan.js" */
import { bindControls } from "./controls.js";
import { element, elements, find, setPressed, setText } from "./dom.js";
import { Gestures } from "./gestures.js";
import { SMALLEST_PANEL, bestGrid } from "./layout.js";
import { MARK_RADIUS, device } from "./overlays.js";
import { Panel } from "./panel.js";
import { PLANES } from "./planes.js";
import { View } from "./view.js";

// As many as the server accepts with one rating.
const MOST_MARKS = 100;
const PROGRESS_MS = 120;
const SIDE_NAMES = ["Left outline", "Right outline"];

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
  #frame = 0;
  #progressTimer = 0;
  /** Whether the last frame lacked the axial slice that the reader is on. */
  #awaitingSlice = false;
  #layout = "";
  /** The reader's own choice; without one, panels that would be too small are enlarged. @type {boolean | null} */
  #enlarge = null;
  /** The buttons that choose the enlarged panel. @type {Map<HTMLElement, {plane?: Plane, image?: number}>} */
  #choosers = new Map();

  /** @param {string[]} planes @param {{marking: boolean}} options */
  constructor(planes, { marking }) {
    this.planes = planes.map((name) => PLANES[name]);
    this.marking = marking;
    /** @type {Style} */
    this.style = {
      hidden: false,
      fill: false,
      map: true,
      reference: true,
      smooth: true,
      crosshair: planes.length > 1,
    };
    /** The panel that keys act on. */
    this.active = new Panel(this.planes[0], 0, 0);
    bindControls(this);
    new ResizeObserver(() => this.change()).observe(this.stage);
  }

  /** @param {Scan} scan */
  show(scan) {
    const view = (this.view = new View(scan, this.planes));
    // A click that was meant to move the crosshair would leave a mark on the new case.
    if (this.tool === "mark") this.tool = "scroll";
    this.#buildPanels(view);
    this.#buildChoosers(view);
    this.applyPreset(view);
    this.presets.hidden = !scan.facts.images.some((image) => image.hounsfield);
    element("[data-key=u]", this.root).hidden = scan.facts.sides.every((side) => side.map === null);
    scan.onChange = () => this.#sliceArrived(view);
    this.change();
    return view;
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
    this.active = this.panels[(this.panels.indexOf(this.active) + 1) % this.panels.length];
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
          setText(element(".side-name", copy), sides.length > 1 ? SIDE_NAMES[side] : "");
          element(".group", copy).append(...panels.map((panel) => panel.root));
          return copy;
        }),
      );
      this.panels = groups.flat();
      this.active = this.panels[0];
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
      button.addEventListener("click", () => this.change(() => this.#activate(choice)));
      this.#choosers.set(button, choice);
    }
    element(".choosers", this.root).replaceChildren(...this.#choosers.keys());
  }

  /** @param {{plane?: Plane, image?: number}} choice */
  #activate({ plane = this.active.plane, image = this.active.image }) {
    const { side } = this.active;
    this.active =
      this.panels.find((each) => each.plane === plane && each.image === image && each.side === side) ??
      this.active;
  }

  /** @param {View} view */
  #draw(view) {
    const visible = this.#arrange(view);
    const drawn = visible.filter((panel) => panel.draw(view, this.style));
    for (const panel of visible) panel.caption(view);
    this.#awaitingSlice = !view.scan.slices[view.voxel[2]];
    this.onDraw(drawn.length > 0);
  }

  /** Returns the panels that are to be drawn. @param {View} view */
  #arrange({ facts: { images } }) {
    const area = element(".group", this.stage);
    const several = this.planes.length * images.length > 1;
    const crowded = bestGrid(area, this.planes.length, images.length).size < SMALLEST_PANEL;
    this.enlarged = several && (this.#enlarge ?? crowded);
    this.#showChoices(several);
    const { plane, image } = this.active;
    for (const panel of this.panels) {
      panel.root.hidden = this.enlarged && (panel.plane !== plane || panel.image !== image);
      panel.root.classList.toggle("active", this.panels.length > 1 && panel === this.active);
    }
    const { columns, rows, byColumn } = this.enlarged
      ? bestGrid(area, 1, 1)
      : bestGrid(area, this.planes.length, images.length);
    this.stage.style.setProperty("--columns", `${columns}`);
    this.stage.style.setProperty("--rows", `${rows}`);
    this.stage.classList.toggle("by-column", byColumn);
    this.stage.classList.remove("empty");
    return this.panels.filter((panel) => !panel.root.hidden);
  }

  /** @param {boolean} several Whether a side has more panels than one. */
  #showChoices(several) {
    const { fill, map, reference } = this.style;
    /** @type {Record<string, boolean>} */
    const pressed = { [this.tool]: true, f: fill, u: map, o: reference, e: this.enlarged };
    for (const button of elements("[data-tool], [data-key][aria-pressed]", this.root)) {
      setPressed(button, Boolean(pressed[button.dataset.tool ?? button.dataset.key ?? ""]));
    }
    for (const [button, { plane, image }] of this.#choosers) {
      setPressed(button, plane === this.active.plane || image === this.active.image);
    }
    element(".choosers", this.root).hidden = !this.enlarged;
    element("[data-key=e]", this.root).hidden = !several;
    if (this.stage.dataset.using !== this.tool) this.stage.dataset.using = this.tool;
  }
}

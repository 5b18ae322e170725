// The page that shows one case with every structure and source.

/** @import { Outline } from "../viewer/outline.js" */
/** @import { DrawnOutline } from "../viewer/overlays.js" */
/** @import { Panel } from "../viewer/panel.js" */
/** @import { View } from "../viewer/view.js" */
/** @import { Settings } from "./switches.js" */
import { bindDialogs } from "../viewer/dialogs.js";
import { browserSupported, element, elements, embeddedJson, find, isNotShortcut } from "../viewer/dom.js";
import { drawOutline } from "../viewer/overlays.js";
import { Scan } from "../viewer/scan.js";
import { Viewer } from "../viewer/viewer.js";
import { DIFFERENCE_LEGEND, REFERENCE_COLOUR, drawDifference, largestDifference } from "./difference.js";
import { download, drawFigure } from "./figure.js";
import { Switches } from "./switches.js";

class CaseViewer {
  /** @param {Settings} settings @param {Viewer} viewer @param {Scan} scan */
  constructor(settings, viewer, scan) {
    this.settings = settings;
    this.viewer = viewer;
    this.scan = scan;
    viewer.outlinesOf = (view, side) => this.#outlines(view, side);
    viewer.painters.push((ctx, panel, view) => this.#paintDifference(ctx, panel, view));
    this.view = viewer.show(scan);
    // Three planes of each sequence would all be small.
    if (scan.facts.images.length > 1) viewer.toggleEnlarged();
    this.switches = new Switches(settings, viewer, this.view, (index) => this.#select(index));
    this.#goToLargestDifference();
    element("#save-figure").addEventListener("click", () => this.#saveFigure());
    const largest = document.querySelector("#largest-difference");
    largest?.addEventListener("click", () => this.#goToLargestDifference());
    addEventListener("keydown", (event) => {
      if (isNotShortcut(event)) return;
      const action = this.#actionOf(event.key.toLowerCase());
      if (action) event.preventDefault();
      action?.();
    });
  }

  /** @param {string} key @returns {(() => void) | undefined} */
  #actionOf(key) {
    if (/^[1-9]$/.test(key)) return () => this.switches.toggleSource(Number(key) - 1);
    /** @param {string} selector */
    const click = (selector) => () => elements(selector)[0]?.click();
    const count = this.scan.structures.length;
    return {
      g: click("[rel=next]"),
      b: click("[rel=prev]"),
      x: click("#difference"),
      q: click("#largest-difference"),
      ".": () => this.#select((this.scan.current + 1) % count),
      ",": () => this.#select((this.scan.current + count - 1) % count),
    }[key];
  }

  /** @param {number} index */
  async #select(index) {
    try {
      await this.scan.loadOutlines();
    } catch {
      return alert("The other structures have not loaded yet. Try again in a moment.");
    }
    this.viewer.select(index);
    this.#goToLargestDifference();
    this.switches.update();
    this.switches.revealCurrent();
  }

  /** Whether the side has a reference to differ from. @param {View} view @param {number} side */
  #isCompared(view, side) {
    return side !== this.settings.reference && this.#pair(view, side)[1] !== undefined;
  }

  /**
   * The side's outline of the current structure, and the reference's.
   * @param {View} view @param {number} side @returns {[Outline | undefined, Outline | undefined]}
   */
  #pair({ structure: { sides } }, side) {
    const { reference } = this.settings;
    return [sides[side][0], reference === null ? undefined : sides[reference][0]];
  }

  /** @param {View} view @param {number} side @returns {DrawnOutline[]} */
  #outlines(view, side) {
    const { style, hiddenStructures } = this.viewer;
    const [own, reference] = this.#pair(view, side);
    const others = this.scan.structures.filter(
      (each) => style.others && each !== view.structure && !hiddenStructures.has(each.name),
    );
    const withReference = reference && style.reference && side !== this.settings.reference;
    return [
      ...(own ? [{ outline: own, colour: view.structure.colour }] : []),
      ...(withReference ? [{ outline: reference, colour: REFERENCE_COLOUR }] : []),
      ...others.flatMap(({ sides, colour }) =>
        (sides[side] ?? []).map((outline) => ({ outline, colour, dimmed: true })),
      ),
    ];
  }

  /** @param {CanvasRenderingContext2D} ctx @param {Panel} panel @param {View} view */
  #paintDifference(ctx, panel, view) {
    if (!this.switches.difference || !this.#isCompared(view, panel.side)) return;
    const index = view.voxel[panel.plane.through];
    drawDifference(ctx, panel, index, ...this.#pair(view, panel.side));
    // The two lines would otherwise take on the colour of the difference.
    for (const drawn of this.#outlines(view, panel.side).reverse()) {
      if (!drawn.dimmed) drawOutline(ctx, panel, index, drawn, { ...this.viewer.style, fill: false });
    }
  }

  #goToLargestDifference() {
    const side = this.switches.leadingSide;
    if (!this.#isCompared(this.view, side)) return;
    const voxel = largestDifference(...this.#pair(this.view, side), this.view.facts.shape);
    if (voxel) this.viewer.change((view) => view.goTo(voxel));
  }

  #saveFigure() {
    const { viewer, view, scan, settings, switches } = this;
    const sides = switches.shownSides.map((side) =>
      viewer.panels.filter((panel) => panel.side === side && !panel.root.hidden),
    );
    const axialOnly = sides.flat().every(({ plane }) => plane.through === 2);
    const ready = axialOnly ? scan.slices[view.voxel[2]] : scan.arrived === scan.depth;
    if (!ready || scan.structures.some(({ sides }) => !sides.length)) {
      return alert("The case is still loading. Save the figure when it is whole.");
    }
    const compared = switches.shownSides.some((side) => this.#isCompared(view, side));
    const differences = DIFFERENCE_LEGEND.filter(
      ({ filled }) => compared && (filled ? switches.difference : viewer.style.reference),
    );
    const name = find("#with-name", HTMLInputElement).checked ? settings.case : "";
    const title = [name, view.structure.name].filter(Boolean);
    const figure = drawFigure(viewer, view, sides, {
      title: [...title, settings.stamp].filter(Boolean).join(" · "),
      captionOf: (side) => switches.captionOf(side),
      legend: differences,
    });
    download(figure, title.join(" "));
  }
}

/** @param {Settings} settings */
async function start(settings) {
  const viewer = new Viewer(settings.planes, { marking: false, sets: true });
  bindDialogs();
  try {
    const scan = await Scan.open(settings.url);
    new CaseViewer(settings, viewer, scan);
    scan.startDecoding();
    scan.download();
  } catch (error) {
    viewer.clear(`This case has not loaded. ${error instanceof Error ? error.message : ""}`);
  }
}

if (browserSupported()) start(embeddedJson("settings"));

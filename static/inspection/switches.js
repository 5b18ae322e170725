// The case viewer's sidebar: which sources and structures show, and their measures.

/** @import { View } from "../viewer/view.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
import { element, elements, find, setPressed, setText } from "../viewer/dom.js";
import { bestGrid } from "../viewer/layout.js";
import { DIFFERENCE_LEGEND } from "./difference.js";

/**
 * @typedef {object} Settings
 * @property {string} url
 * @property {string[]} planes
 * @property {number} study
 * @property {string} case
 * @property {string} stamp What a figure must say of itself.
 * @property {string[]} sources By side.
 * @property {number} source The side that was asked for.
 * @property {number | null} reference
 * @property {string} measure The heading of the first value.
 * @property {(string[] | null)[][]} values By structure and side; null where there is no outline.
 *
 * The user's choices, by name, so that they last from case to case.
 * @typedef {{sources: string[], hiddenStructures: string[], difference: boolean}} Choices
 */

/** @param {ParentNode} row */
const checkbox = (row) => find("input", HTMLInputElement, row);

export class Switches {
  #sourceRows = elements(".sources [data-side]");
  #structureRows = elements(".structure-list li");
  #allStructures = find("#all-structures", HTMLInputElement);
  /** Absent where there is no reference. @type {HTMLInputElement | null} */
  #difference = document.querySelector("input#difference");
  /** Those that the user switched on, beside the one that was asked for. @type {Set<string>} */
  #chosenSources;

  /**
   * @param {Settings} settings @param {Viewer} viewer @param {View} view
   * @param {(index: number) => void} select Turns to a structure.
   */
  constructor(settings, viewer, view, select) {
    this.settings = settings;
    this.viewer = viewer;
    this.view = view;
    const { sources = [], hiddenStructures = [], difference = true } = this.#recall();
    this.#chosenSources = new Set(sources);
    viewer.hiddenStructures = new Set(hiddenStructures);
    this.#bindSources();
    this.#bindStructures(select);
    if (this.#difference) {
      this.#difference.checked = difference;
      this.#difference.addEventListener("change", () => this.#changed());
      element(".difference .legend").append(...DIFFERENCE_LEGEND.map(legendItem));
    }
    new ResizeObserver(() => this.update()).observe(viewer.stage);
    this.update();
    this.revealCurrent();
  }

  get difference() {
    return Boolean(this.#difference?.checked);
  }

  get shownSides() {
    return this.#sourceRows.flatMap((row, side) => (checkbox(row).checked ? [side] : []));
  }

  /** The one whose values are listed beside the structures, and whose difference is looked for. */
  get leadingSide() {
    const { shownSides, settings } = this;
    const compared = shownSides.filter((side) => side !== settings.reference);
    return compared.includes(settings.source) ? settings.source : (compared[0] ?? shownSides[0]);
  }

  /** @param {number} side */
  toggleSource(side) {
    if (this.#sourceRows[side]) checkbox(this.#sourceRows[side]).click();
  }

  /** @param {number} side */
  captionOf(side) {
    const { sources, values, measure, reference } = this.settings;
    const own = values[this.view.scan.current][side];
    const name = side === reference && !/reference/i.test(sources[side]) ? `${sources[side]} (reference)` : sources[side];
    return [name, own ? own[0] && `${measure} ${own[0]}` : "no outline"].filter(Boolean).join(" · ");
  }

  revealCurrent() {
    this.#structureRows[this.view.scan.current].scrollIntoView({ block: "nearest" });
  }

  update() {
    this.#showSides();
    const { values, sources, measure } = this.settings;
    const { current, structures } = this.view.scan;
    setText(element("#current"), structures[current].name);
    this.#sourceRows.forEach((row, side) => {
      const own = [...(values[current][side] ?? ["none"])];
      if (side === this.settings.reference) own[0] ||= "reference";
      elements("td", row).forEach((cell, column) => setText(cell, own[column] ?? ""));
    });
    const { leadingSide } = this;
    setText(element("#listed-measure"), `${measure} of ${sources[leadingSide]}`);
    this.#structureRows.forEach((row, index) => {
      checkbox(row).checked = !this.viewer.hiddenStructures.has(structures[index].name);
      setPressed(element("button", row), index === current);
      setText(element(".value", row), values[index][leadingSide]?.[0] ?? "none");
    });
    this.#allStructures.checked = this.#structureRows.every((row) => checkbox(row).checked);
    this.viewer.change();
  }

  #showSides() {
    const { viewer, shownSides } = this;
    elements(".side-name", viewer.stage).forEach((name, side) => {
      viewer.hiddenSides[shownSides.includes(side) ? "delete" : "add"](side);
      setText(name, this.captionOf(side));
    });
    const { columns } = bestGrid(viewer.stage, 1, shownSides.length);
    viewer.stage.style.setProperty("--sides-across", `${columns}`);
  }

  #bindSources() {
    this.#sourceRows.forEach((row, side) => {
      const [box, name] = [checkbox(row), this.settings.sources[side]];
      box.checked = side === this.settings.source || this.#chosenSources.has(name);
      box.addEventListener("change", () => {
        if (!this.shownSides.length) box.checked = true;
        else if (!box.checked) this.#chosenSources.delete(name);
        // Whoever sets sources side by side wants them all in the next case too.
        else for (const each of this.shownSides) this.#chosenSources.add(this.settings.sources[each]);
        this.#changed();
      });
    });
  }

  /** @param {(index: number) => void} select */
  #bindStructures(select) {
    const { structures } = this.view.scan;
    /** @param {{name: string}[]} chosen @param {boolean} shown */
    const show = (chosen, shown) => {
      for (const { name } of chosen) this.viewer.hiddenStructures[shown ? "delete" : "add"](name);
      this.#changed();
    };
    this.#structureRows.forEach((row, index) => {
      element(".swatch", row).style.background = structures[index].colour;
      element("button", row).addEventListener("click", () => select(index));
      checkbox(row).addEventListener("change", () => show([structures[index]], checkbox(row).checked));
    });
    this.#allStructures.addEventListener("change", () => show(structures, this.#allStructures.checked));
  }

  #changed() {
    /** @type {Choices} */
    const choices = {
      sources: [...this.#chosenSources],
      hiddenStructures: [...this.viewer.hiddenStructures],
      difference: this.#difference?.checked ?? true,
    };
    this.update();
    try {
      sessionStorage.setItem(`case-viewer-${this.settings.study}`, JSON.stringify(choices));
    } catch {
      // Storage is blocked: the choices last as long as this page.
    }
  }

  /** @returns {Partial<Choices>} */
  #recall() {
    try {
      return JSON.parse(sessionStorage.getItem(`case-viewer-${this.settings.study}`) ?? "{}");
    } catch {
      return {};
    }
  }
}

/** @param {import("./difference.js").LegendEntry} entry */
function legendItem({ label, colour, filled }) {
  const [item, swatch] = [document.createElement("li"), document.createElement("span")];
  swatch.className = filled ? "swatch filled" : "swatch";
  swatch.style.background = colour;
  item.append(swatch, label);
  return item;
}

/** @import { RatingForm } from "./form.js" */
/** @import { Structure } from "./scan.js" */
/** @import { Reading } from "./sitting.js" */
/** @import { Viewer } from "./viewer.js" */
import { element, find, setPressed, setText } from "./dom.js";
import { ratingOf } from "./form.js";

/** The list of templates/reading/structures.html: each structure of a screen, with its grade. */
export class StructureList {
  root = element("#structures");
  rest = element("#rest");
  /** @type {Structure[]} */
  #structures = [];
  /** @type {HTMLElement[]} */
  #rows = [];
  #current = -1;

  /** @param {Viewer} viewer @param {RatingForm} form @param {(index: number) => void} onChoose */
  constructor(viewer, form, onChoose) {
    this.viewer = viewer;
    this.form = form;
    this.onChoose = onChoose;
  }

  clear() {
    this.show([], [], -1);
  }

  /** @param {Structure[]} structures @param {Reading[]} readings @param {number} current */
  show(structures, readings, current) {
    const moved = structures !== this.#structures || current !== this.#current;
    if (structures !== this.#structures) {
      this.#rows = structures.map((structure, index) => this.#row(structure, index));
      element("ol", this.root).replaceChildren(...this.#rows);
    }
    [this.#structures, this.#current] = [structures, current];
    for (const reading of readings) this.#showGrade(reading);
    for (const [index, row] of this.#rows.entries()) {
      element(".choose", row).setAttribute("aria-current", `${index === current}`);
      find(".shown", HTMLButtonElement, row).disabled = index === current;
    }
    const rated = readings.filter(({ revision }) => revision).length;
    setText(element("h2 span", this.root), readings.length ? `${rated} of ${readings.length} rated` : "");
    if (moved) this.#rows[current]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Structure} structure @param {number} index */
  #row({ name, colour }, index) {
    const copy = document.importNode(find("#structure-row", HTMLTemplateElement).content, true);
    const [row, shown] = [element("li", copy), element(".shown", copy)];
    const { hiddenStructures } = this.viewer;
    row.style.setProperty("--colour", colour);
    // A long name breaks after an underscore, as it would at a space.
    const words = name.match(/[^_]*_*/g) ?? [];
    element(".name", row).append(...words.flatMap((word) => [word, document.createElement("wbr")]));
    element(".choose", row).addEventListener("click", () => this.onChoose(index));
    shown.setAttribute("aria-label", `Show ${name}`);
    setPressed(shown, !hiddenStructures.has(name));
    shown.addEventListener("click", () => {
      if (!hiddenStructures.delete(name)) hiddenStructures.add(name);
      setPressed(shown, !hiddenStructures.has(name));
      this.viewer.change();
    });
    return row;
  }

  /** @param {Reading} reading */
  #showGrade({ structure, answer, feedback }) {
    const { form } = this;
    const [own, theirs] = [".grade", ".expected"].map((each) => element(each, this.#rows[structure]));
    const rating = ratingOf(answer);
    setText(own, form.shortcutOf(rating));
    own.title = form.wordingOf(rating) + (answer?.rest ? " (given to the rest)" : "");
    own.classList.toggle("rest", Boolean(answer?.rest));
    const expected = `${feedback?.rating ?? ""}`;
    setText(theirs, expected && `(${form.shortcutOf(expected)})`);
    theirs.title = expected && `The coordinator's grade: ${form.wordingOf(expected)}`;
  }
}

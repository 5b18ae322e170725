/** @import { QuestionAnswer } from "./questions.js" */
/** @import { Drafts } from "./store.js" */
import { element, find, setText } from "./dom.js";
import { Questions } from "./questions.js";

/** @typedef {{answers: QuestionAnswer[], missing: string[]}} ScreenAnswer */

/**
 * What a reader says of a structure set as a whole: its questions, and which structures it lacks.
 * That travels with the next rating, and is a draft until then.
 */
export class ScreenForm {
  questions = new Questions(element("#screen-questions"));
  #missing = find("#missing", HTMLDetailsElement);
  /** @type {HTMLInputElement[]} */
  #boxes = [];
  #screen = "";
  #blank = "";
  #stored = "";

  /** @param {Drafts} drafts */
  constructor(drafts) {
    this.drafts = drafts;
    for (const part of [this.questions.root, this.#missing]) {
      part.addEventListener("input", () => {
        drafts.keep(`${this.#screen}.screen`, this.#read());
        this.#count();
      });
    }
  }

  /**
   * @param {string} screen Its token. @param {ScreenAnswer | null} stored
   * @param {string[]} absent The study's structures that are not on it.
   */
  show(screen, stored, absent) {
    if (screen !== this.#screen) this.#offer(absent);
    this.#screen = screen;
    this.#blank = this.#fill(null);
    this.#stored = this.#fill(stored);
    this.#fill(this.drafts.get(`${screen}.screen`) ?? stored);
    this.#count();
  }

  /** @param {boolean} locked */
  lock(locked) {
    for (const box of this.#boxes) box.disabled = locked;
  }

  get changed() {
    return JSON.stringify(this.#read()) !== this.#stored;
  }

  /** What a rating carries. It is repeated with each, so that it does not fall with a refused one. */
  get carried() {
    const screen = this.#read();
    return this.changed || JSON.stringify(screen) !== this.#blank ? { screen } : {};
  }

  dropDraft() {
    this.drafts.drop(`${this.#screen}.screen`);
  }

  /** @returns {ScreenAnswer} */
  #read() {
    const missing = this.#boxes.filter((box) => box.checked).map((box) => box.value);
    return { answers: this.questions.read(), missing };
  }

  /** Returns what the form then holds, as text to compare. @param {ScreenAnswer | null} answer */
  #fill(answer) {
    this.questions.fill(answer?.answers ?? []);
    for (const box of this.#boxes) box.checked = answer?.missing.includes(box.value) ?? false;
    return JSON.stringify(this.#read());
  }

  /** @param {string[]} names */
  #offer(names) {
    this.#missing.open = false;
    this.#boxes = names.map((value) =>
      Object.assign(document.createElement("input"), { type: "checkbox", value }),
    );
    const labels = this.#boxes.map((box) => {
      const label = document.createElement("label");
      label.append(box, ` ${box.value}`);
      return label;
    });
    element(".choices", this.#missing).replaceChildren(...labels);
    element("[data-some]", this.#missing).hidden = !names.length;
    element("[data-none]", this.#missing).hidden = names.length > 0;
  }

  #count() {
    const { length } = this.#read().missing;
    setText(element("summary span", this.#missing), length ? `(${length})` : "");
  }
}

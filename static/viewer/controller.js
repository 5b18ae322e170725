/** @import { Scan } from "./scan.js" */
/** @import { Reading } from "./sitting.js" */
/** @import { Answer } from "./store.js" */
import { ActiveClock } from "./clock.js";
import { element, isNotShortcut, setText } from "./dom.js";
import { CANNOT_ASSESS, RatingForm } from "./form.js";
import { RatingKeys } from "./rating-keys.js";
import { counted, showCoverage } from "./status.js";
import { Viewer } from "./viewer.js";

// Longer than a double click, and nobody judges a case this fast: a key or click that comes sooner
// was meant for the case before.
const SETTLE_MS = 700;

/**
 * @typedef {{planes: string[], require_all_slices: boolean}} Rules
 *
 * @typedef {object} ControllerHooks
 * @property {(reading: Reading, answer: Answer) => void} onAnswer
 * @property {() => void} onDone The reader has answered, and wants the next case.
 */

/** One screen in front of the reader: its viewer, its form, and when an answer may leave. */
export class ReadingController {
  form = new RatingForm();
  keys = new RatingKeys(this.form.grades);
  clock = new ActiveClock();
  /** @type {Reading | null} */
  reading = null;
  #settling = 0;
  #ready = false;
  /** What the reading's stored answer holds besides its rating. */
  #storedDetails = "";
  #warned = false;

  /**
   * @param {Rules} rules
   * @param {string} drafts The start of the names under which unfinished answers are kept.
   * @param {ControllerHooks} hooks
   */
  constructor(rules, drafts, hooks) {
    this.rules = rules;
    this.drafts = drafts;
    this.hooks = hooks;
    this.viewer = new Viewer(rules.planes, { marking: true });
    this.viewer.onDraw = (shown) => this.#drawn(shown);
    this.#bind();
  }

  /** @param {string} message */
  clear(message) {
    this.#keepDraft();
    this.reading = null;
    clearTimeout(this.#settling);
    this.#settling = 0;
    this.form.enable((this.#ready = false));
    this.form.fill(null);
    this.viewer.clear(message);
  }

  /** @param {Reading} reading @param {Scan} scan */
  present(reading, scan) {
    this.reading = reading;
    this.#warned = false;
    this.keys.reset();
    this.viewer.show(scan);
    this.#fill(reading.answer);
    this.#storedDetails = this.#details();
    const draft = sessionStorage.getItem(this.#draftName(reading));
    if (draft) this.#fill(JSON.parse(draft));
    const { rerated, edited } = this.#changes();
    if (rerated || edited) this.form.hint("Your change has not been saved yet.");
    setText(element("#structure"), scan.structures[0].name);
    if (!document.querySelector("dialog[open]")) this.viewer.stage.focus();
  }

  /**
   * The reader turns to another case without rating. A change to a stored answer is saved if it
   * keeps the rating, and dropped only after a warning if not. Tells whether they may go.
   */
  leave() {
    const { rerated, edited } = this.#changes();
    if (edited && !rerated) return this.#save();
    const slip = !edited && this.form.rating === CANNOT_ASSESS;
    if (rerated && !slip && !this.#warned) {
      this.#warned = true;
      this.form.hint(
        "You have changed the rating. Enter saves that. Leave again to drop your changes.",
      );
      return false;
    }
    if (this.reading?.revision) this.#dropDraft(this.reading);
    return true;
  }

  /** @param {Answer | null} answer */
  #fill(answer) {
    const { view } = this.viewer;
    if (!view) return;
    view.marks = [...(answer?.marks ?? [])];
    for (const [plane, { seen }] of Object.entries(view.coverage)) {
      for (const index of answer?.slices_seen[plane] ?? []) seen.add(index);
    }
    this.form.fill(answer);
    this.clock.reset(answer?.active_seconds ?? 0);
  }

  #details() {
    const { answers, comment } = this.form.read();
    return JSON.stringify([answers, comment.trim(), this.viewer.view?.marks]);
  }

  /** How the form differs from the stored answer, if there is one. */
  #changes() {
    const stored = this.reading?.answer;
    if (!stored) return { rerated: false, edited: false };
    const { rating, cannot_assess } = this.form.read();
    const rerated = rating !== stored.rating || cannot_assess !== stored.cannot_assess;
    return { rerated, edited: this.#details() !== this.#storedDetails };
  }

  /** @param {boolean} shown */
  #drawn(shown) {
    const { view, active } = this.viewer;
    if (view) showCoverage(view.coverage[active.plane.name], view.marks.length);
    if (!shown || this.#settling) return;
    performance.clearMarks("case-shown");
    performance.mark("case-shown");
    this.clock.start();
    this.#settling = setTimeout(() => this.form.enable((this.#ready = true)), SETTLE_MS);
  }

  #bind() {
    const { form } = this;
    for (const grade of form.grades) {
      grade.addEventListener("click", ({ detail }) => {
        const rating = grade.dataset.rating ?? "";
        // The reader's system may allow a double click longer than the case takes to settle.
        if (!this.#ready || (detail > 1 && form.rating !== rating)) return;
        this.keys.reset();
        this.#rate(rating);
      });
    }
    form.root.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#finish();
    });
    form.root.addEventListener("input", () => {
      this.keys.reset();
      this.#keepDraft();
    });
    addEventListener("pagehide", () => this.#keepDraft());
    addEventListener("keydown", (event) => this.#key(event));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { target, key } = event;
    if (event.repeat || event.isComposing || !this.reading) return;
    if (target instanceof HTMLTextAreaElement) {
      if (key !== "Escape" && (key !== "Enter" || event.shiftKey)) return;
      event.preventDefault();
      return this.viewer.stage.focus();
    }
    if (isNotShortcut(event) || event.defaultPrevented) return;
    const entry = this.keys.press(event);
    if (entry) this.#typed(entry);
    else if (key.toLowerCase() === "c") this.form.comment.focus();
    else if (key === "Enter" && !document.querySelector("button:focus, a:focus")) this.#finish();
    else return;
    event.preventDefault();
  }

  /** @param {{rating: string, typed: string, longer: string[], certain: boolean}} entry */
  #typed({ rating, typed, longer, certain }) {
    if (!this.#ready) return this.keys.spoil();
    if (certain) return this.#rate(rating);
    this.form.choose(rating);
    const more = longer.length ? `, or type on for ${longer[0]}${longer[1] ? " and up" : ""}` : "";
    this.form.hint(`Press Enter to save ${typed}${more}.`);
  }

  /** @param {string} rating */
  #rate(rating) {
    const { form } = this;
    const again = form.rating === rating;
    form.choose(rating);
    form.hint("");
    if (rating === CANNOT_ASSESS) {
      if (again) this.#finish();
      // Its key lies among the viewer's, so one press may be a slip.
      else form.hint("Say why in the comment if you can. Then press it again, or Enter.");
    } else if (form.questions.length) form.showQuestions();
    else this.#finish();
  }

  #finish() {
    if (this.#ready && this.#save()) this.hooks.onDone();
  }

  /** Hands the answer over if it is complete, and else says what it lacks. */
  #save() {
    const { reading, form } = this;
    const answer = this.#answer();
    if (!reading || !answer) return false;
    if (answer.rating === null && !answer.cannot_assess) {
      form.hint("Choose a rating first.");
      return false;
    }
    if (!answer.cannot_assess && (this.#askForSlices() || form.askForMissing())) return false;
    this.hooks.onAnswer(reading, answer);
    this.#dropDraft(reading);
    return true;
  }

  #askForSlices() {
    const { view, active } = this.viewer;
    if (!view || !this.rules.require_all_slices) return false;
    if (Object.values(view.coverage).some(({ unseen }) => !unseen.length)) return false;
    const slices = counted(view.coverage[active.plane.name].unseen.length, "outlined slice");
    this.form.hint(`Not saved: ${slices} still to look at. Press N for the next one, then rate.`);
    return true;
  }

  /** @returns {Answer | null} */
  #answer() {
    const { view } = this.viewer;
    if (!view) return null;
    const seen = Object.entries(view.coverage).map(([plane, { seen }]) => [plane, [...seen]]);
    return {
      ...this.form.read(),
      marks: view.marks,
      active_seconds: this.clock.seconds,
      slices_seen: Object.fromEntries(seen),
    };
  }

  #keepDraft() {
    if (!this.reading) return;
    sessionStorage.setItem(this.#draftName(this.reading), JSON.stringify(this.#answer()));
  }

  /** The reading is done with, so nothing writes its draft again. @param {Reading} reading */
  #dropDraft(reading) {
    sessionStorage.removeItem(this.#draftName(reading));
    this.reading = null;
  }

  /** @param {Reading} reading */
  #draftName({ token, revision }) {
    return `${this.drafts}${token}.${revision}`;
  }
}

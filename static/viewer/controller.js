/** @import { Answer } from "./outbox.js" */
/** @import { Scan } from "./scan.js" */
/** @import { Reading } from "./sitting.js" */
import { ActiveClock } from "./clock.js";
import { element, setText, isNotShortcut } from "./dom.js";
import { CANNOT_ASSESS, RatingForm } from "./form.js";
import { counted, showCoverage } from "./status.js";
import { Viewer } from "./viewer.js";

// Nobody judges a case this fast. A key that comes sooner was meant for the case before.
const SETTLE_MS = 250;

/** @typedef {{planes: string[], require_all_slices: boolean}} Rules */

/** One case in front of the reader: its viewer, its form, and when an answer may leave. */
export class ReadingController {
  form = new RatingForm();
  clock = new ActiveClock();
  /** @type {Reading | null} */
  reading = null;
  #settling = 0;
  #ready = false;

  /**
   * @param {Rules} rules
   * @param {string} drafts The start of the names under which unfinished answers are kept.
   * @param {(reading: Reading, answer: Answer) => void} onAnswer
   */
  constructor(rules, drafts, onAnswer) {
    this.rules = rules;
    this.drafts = drafts;
    this.onAnswer = onAnswer;
    this.viewer = new Viewer(rules.planes, { marking: true });
    this.viewer.onDraw = (shown) => this.#drawn(shown);
    this.#bind();
  }

  /** @param {string} message */
  clear(message) {
    // A correction that was left unsent must not come back looking like the stored answer.
    if (this.reading?.revision) sessionStorage.removeItem(this.#draftName(this.reading));
    else this.#keepDraft();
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
    const draft = sessionStorage.getItem(this.#draftName(reading));
    /** @type {Answer | null} */
    const earlier = draft ? JSON.parse(draft) : reading.answer;
    const view = this.viewer.show(scan);
    view.marks = [...(earlier?.marks ?? [])];
    for (const [plane, seen] of view.seen) {
      for (const index of earlier?.slices_seen[plane.name] ?? []) seen.add(index);
    }
    this.form.fill(earlier);
    setText(element("#structure"), scan.facts.structure);
    this.clock.reset(earlier?.active_seconds ?? 0);
    if (!document.querySelector("dialog[open]")) this.viewer.stage.focus();
  }

  /** @param {boolean} shown */
  #drawn(shown) {
    const { view, active } = this.viewer;
    if (view) showCoverage(view, active.plane);
    if (!shown || this.#settling) return;
    performance.clearMarks("case-shown");
    performance.mark("case-shown");
    this.clock.start();
    this.#settling = setTimeout(() => this.form.enable((this.#ready = true)), SETTLE_MS);
  }

  #bind() {
    const { form } = this;
    for (const grade of form.grades) {
      grade.addEventListener("click", () => this.#rate(grade.dataset.rating ?? ""));
    }
    form.root.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#finish();
    });
    form.root.addEventListener("input", () => this.#keepDraft());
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
    const rating = this.form.ratingFor(event);
    if (rating) this.#rate(rating);
    else if (key.toLowerCase() === "c") this.form.comment.focus();
    else if (key === "Enter" && !document.querySelector("button:focus, a:focus")) this.#finish();
    else return;
    event.preventDefault();
  }

  /** @param {string} rating */
  #rate(rating) {
    if (!this.#ready) return;
    const { form } = this;
    const again = form.rating === rating;
    form.choose(rating);
    form.hint("");
    if (rating !== CANNOT_ASSESS) {
      if (!form.questions.length) this.#finish();
    } else if (again) this.#finish();
    // Its key lies among the viewer's, so one press may be a slip.
    else form.hint("Say why in the comment if you can. Then press it again, or Enter.");
  }

  #finish() {
    const { reading, form } = this;
    const answer = this.#answer();
    if (!this.#ready || !reading || !answer) return;
    if (answer.rating === null && !answer.cannot_assess) return form.hint("Choose a rating first.");
    if (!answer.cannot_assess && (this.#askForSlices() || form.askForMissing())) return;
    this.onAnswer(reading, answer);
    sessionStorage.removeItem(this.#draftName(reading));
  }

  #askForSlices() {
    const { view, active, planes } = this.viewer;
    if (!view || !this.rules.require_all_slices) return false;
    if (planes.some((plane) => !view.unseen(plane).length)) return false;
    const slices = counted(view.unseen(active.plane).length, "outlined slice");
    this.form.hint(`Not saved: ${slices} still to look at. Press N for the next one, then rate.`);
    return true;
  }

  /** @returns {Answer | null} */
  #answer() {
    const { view } = this.viewer;
    if (!view) return null;
    const seen = [...view.seen].map(([plane, slices]) => [plane.name, [...slices]]);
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

  /** @param {Reading} reading */
  #draftName({ token, revision }) {
    return `${this.drafts}${token}.${revision}`;
  }
}

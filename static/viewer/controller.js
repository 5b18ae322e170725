/** @import { Scan } from "./scan.js" */
/** @import { Reading, Screen } from "./sitting.js" */
/** @import { Answer, Drafts } from "./store.js" */
import { ActiveClock } from "./clock.js";
import { element, isNotShortcut, setPressed, setText } from "./dom.js";
import { CANNOT_ASSESS, RatingForm, ratingOf } from "./form.js";
import { RatingKeys } from "./rating-keys.js";
import { ScreenForm } from "./screen-form.js";
import { counted, showCoverage, showFeedback } from "./status.js";
import { StructureList } from "./structure-list.js";
import { Viewer } from "./viewer.js";

// Longer than a double click, and nobody judges a case this fast: a key or click that comes sooner
// was meant for the case before. Within a structure set, only a key that bounces is held off.
const SETTLE_MS = 700;
const STRUCTURE_SETTLE_MS = 200;
const UNSEEN = { answers: [], comment: "", marks: [], active_seconds: 0, slices_seen: {} };

/**
 * @typedef {object} Rules
 * @property {string[]} planes
 * @property {boolean} require_all_slices
 * @property {boolean} sets
 * @property {boolean} smooth
 * @property {string[]} structures All of the study's, if a reader can say that one is missing.
 *
 * @typedef {{reading: Reading, answer: Answer, structure: string}} Rated
 *
 * @typedef {object} ControllerHooks
 * @property {(reading: Reading) => Screen} screenOf
 * @property {(rated: Rated[]) => void} onAnswers Several, if the rest have been given one grade.
 * @property {() => void} onDone The reader has answered, and wants what comes next.
 * @property {(structure: number) => void} onChoose The reader wants another structure of the screen.
 */

/** One screen in front of the reader: its viewer, its form, and when an answer may leave. */
export class ReadingController {
  form = new RatingForm();
  keys = new RatingKeys(this.form.grades);
  clock = new ActiveClock();
  /** @type {Reading | null} */
  reading = null;
  #settling = 0;
  #settleMs = SETTLE_MS;
  #ready = false;
  /** What the reading's stored answer holds besides its rating. */
  #storedDetails = "";
  #warned = false;
  /** Whether the reading's answer is only there to be looked at. */
  #locked = false;
  /** Whether the next grade goes to every structure that has none. */
  #forRest = false;
  /** Whether the reader has chosen a grade since this reading came up. */
  #chosen = false;

  /** @param {Rules} rules @param {Drafts} drafts @param {ControllerHooks} hooks */
  constructor(rules, drafts, hooks) {
    this.rules = rules;
    this.drafts = drafts;
    this.hooks = hooks;
    this.viewer = new Viewer(rules.planes, { marking: true, sets: rules.sets, smooth: rules.smooth });
    this.viewer.onDraw = (shown) => this.#drawn(shown);
    this.list = rules.sets ? new StructureList(this.viewer, this.form, hooks.onChoose) : null;
    this.screenForm = rules.sets ? new ScreenForm(drafts) : null;
    this.#bind();
  }

  /** Put the reading aside, but leave its case on screen. */
  release() {
    this.#keepDraft();
    this.reading = null;
    clearTimeout(this.#settling);
    this.#settling = 0;
    this.form.enable((this.#ready = false));
    this.form.fill(null);
    showFeedback("");
  }

  /** @param {string} message */
  clear(message) {
    this.release();
    this.list?.clear();
    this.viewer.clear(message);
  }

  /** @param {Reading} reading @param {Scan} scan @param {boolean} locked */
  present(reading, scan, locked) {
    const { viewer, form } = this;
    const structure = scan.structures[reading.structure];
    this.reading = reading;
    this.#warned = this.#forRest = this.#chosen = false;
    this.keys.reset();
    this.#settleMs = viewer.view?.scan === scan ? STRUCTURE_SETTLE_MS : SETTLE_MS;
    if (viewer.view?.scan !== scan) viewer.show(scan, reading.structure);
    else if (viewer.view.structure !== structure) viewer.select(reading.structure);
    else viewer.change();
    form.lock((this.#locked = locked));
    viewer.marking = !locked;
    this.#fill(reading.answer);
    this.#storedDetails = this.#details();
    const draft = this.drafts.get(draftName(reading));
    if (draft && !locked) this.#fill(draft);
    const absent = this.rules.structures.filter((name) => !scan.structures.some((each) => each.name === name));
    this.screenForm?.show(reading.screen, this.hooks.screenOf(reading).answer, absent);
    const { rerated, edited } = this.#changes();
    if (rerated || edited) form.hint("Your change has not been saved yet.");
    setText(element("#structure"), structure.name);
    if (this.rules.sets) element(".swatch", form.root).style.background = structure.colour;
    this.update();
    if (!document.querySelector("dialog[open]")) viewer.stage.focus();
  }

  /** Show what is now known of the screen: its grades, any feedback, and what is still to be asked. */
  update() {
    const { reading, form, list, screenForm } = this;
    if (!reading || !this.viewer.view) return;
    const { readings } = this.hooks.screenOf(reading);
    const others = this.#otherPending().length;
    if (screenForm) {
      const { root, all } = screenForm.questions;
      root.hidden = !all.length || (others > 0 && !this.#forRest);
      screenForm.lock(this.#locked && !others);
    }
    form.saveButton.hidden = this.#locked || !this.#waitsForEnter;
    list?.show(this.viewer.view.scan.structures, readings, reading.structure);
    list?.rest.toggleAttribute("disabled", Boolean(reading.revision) || !others);
    if (list) setPressed(list.rest, this.#forRest);
    const feedback = readings.find(({ token }) => token === reading.token)?.feedback;
    if (!feedback || !reading.answer) return;
    const [own, theirs] = [ratingOf(reading.answer), `${feedback.rating}`];
    const grade = own === theirs ? "the same grade" : `a different grade: ${form.wordingOf(theirs)}`;
    showFeedback(`The coordinator gave ${grade}.\n${feedback.note}`.trim());
  }

  /**
   * The reader turns to another reading without rating. A change to a stored answer is saved if it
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
    if (!this.reading?.revision) return true;
    if (!this.#otherPending().length) this.screenForm?.dropDraft();
    this.#dropDraft(this.reading);
    return true;
  }

  /** The screen's other readings that have no answer. */
  #otherPending() {
    const { reading } = this;
    const readings = reading ? this.hooks.screenOf(reading).readings : [];
    return readings.filter(({ token, revision }) => !revision && token !== reading?.token);
  }

  /** In a structure set a grade goes on at once, unless a question must be put first. */
  get #waitsForEnter() {
    const { all, required } = this.form.questions;
    if (!this.screenForm) return all.length > 0;
    return !this.screenForm.questions.root.hidden || (required.length > 0 && !this.#forRest);
  }

  #toggleRest() {
    if (!this.reading || this.list?.rest.matches(":enabled:not([hidden])") !== true) return;
    this.#forRest = !this.#forRest;
    const rest = counted(this.#otherPending().length + 1, "structure");
    this.form.choose("");
    this.form.hint(this.#forRest ? `Choose one grade for the ${rest} that have none. Esc cancels.` : "");
    this.update();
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
    if (!stored || this.#locked) return { rerated: false, edited: false };
    const { rating, cannot_assess } = this.form.read();
    const rerated = rating !== stored.rating || cannot_assess !== stored.cannot_assess;
    // Once a screen is finished, no further rating will carry what is said of it.
    const stranded = Boolean(this.screenForm?.changed) && !this.#otherPending().length;
    return { rerated, edited: stranded || this.#details() !== this.#storedDetails };
  }

  /** @param {boolean} shown */
  #drawn(shown) {
    const { view, active } = this.viewer;
    if (view) showCoverage(view.coverage[active.plane.name], view.marks.length);
    if (!shown || this.#settling || !this.reading) return;
    performance.clearMarks("case-shown");
    performance.mark("case-shown");
    this.clock.start();
    this.#settling = setTimeout(() => this.form.enable((this.#ready = true)), this.#settleMs);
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
    this.list?.rest.addEventListener("click", () => this.#toggleRest());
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
    if (target instanceof HTMLInputElement && target.type === "text") {
      if (key !== "Escape" && key !== "Enter") return;
      event.preventDefault();
      this.viewer.stage.focus();
      if (key === "Enter" && this.form.rating) this.#finish();
      return;
    }
    if (isNotShortcut(event) || event.defaultPrevented) return;
    const entry = this.#locked ? null : this.keys.press(event);
    const step = [",", "."].indexOf(key);
    if (entry) this.#typed(entry);
    else if (key.toLowerCase() === "c") this.form.comment.focus();
    else if (key === "Enter" && !document.querySelector(":is(button, a, summary):focus")) this.#finish();
    else if (key.toLowerCase() === "q" || (key === "Escape" && this.#forRest)) this.#toggleRest();
    else if (step >= 0 && this.list) this.hooks.onChoose(this.reading.structure + (step ? 1 : -1));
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
    this.#chosen = true;
    form.hint(this.#forRest ? `Saving gives “${form.wordingOf(rating)}” to the rest. Esc cancels.` : "");
    if (rating === CANNOT_ASSESS) {
      if (again) this.#finish();
      // Its key lies among the viewer's, so one press may be a slip.
      else form.hint("Say why in the comment if you can. Then press it again, or Enter.");
    } else if (this.#waitsForEnter) form.showQuestions();
    else this.#finish();
  }

  #finish() {
    if (this.#ready && (this.#locked || this.#save())) this.hooks.onDone();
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
    // A grade that came from rating the rest stays one until the reader grades this structure.
    const rest = this.#forRest || Boolean(reading.answer?.rest && !this.#chosen && !this.#changes().rerated);
    if (this.#askForMore(answer, rest)) return false;
    const shared = { ...(rest && { rest }), ...this.screenForm?.carried };
    const others = this.#forRest ? this.#otherPending() : [];
    const names = this.viewer.view?.scan.structures.map(({ name }) => name) ?? [];
    this.hooks.onAnswers(
      [reading, ...others].map((each) => ({
        reading: each,
        answer: { ...(each === reading ? answer : this.#answerForRest(each, answer)), ...shared },
        structure: names[each.structure],
      })),
    );
    this.screenForm?.dropDraft();
    for (const each of [reading, ...others]) this.#dropDraft(each);
    return true;
  }

  /** The grade, with what the reader has seen and noted of that structure. @param {Reading} reading @param {Answer} answer */
  #answerForRest(reading, { rating, cannot_assess, comment }) {
    /** @type {Answer} */
    const own = { ...UNSEEN, ...this.drafts.get(draftName(reading)), rating, cannot_assess };
    return { ...own, comment: own.comment || (cannot_assess ? comment : "") };
  }

  /** Tells whether the answer lacks something, and the reader what. @param {Answer} answer @param {boolean} rest */
  #askForMore({ cannot_assess }, rest) {
    if (!cannot_assess && this.#askForSlices()) return true;
    const about = this.screenForm?.questions;
    const fault =
      this.form.questions.askForFault(!cannot_assess && !rest) ||
      (about && !about.root.hidden && about.askForFault(!cannot_assess));
    if (fault) this.form.hint(fault);
    return Boolean(fault);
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
    if (this.reading && !this.#locked) this.drafts.keep(draftName(this.reading), this.#answer());
  }

  /** The reading is done with, so nothing writes its draft again. @param {Reading} reading */
  #dropDraft(reading) {
    this.drafts.drop(draftName(reading));
    this.reading = null;
  }
}

/** @param {Reading} reading */
const draftName = ({ token, revision }) => `${token}.${revision}`;

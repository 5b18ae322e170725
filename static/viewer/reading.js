// The reading page: which case comes next, and what happens to an answer.

/** @import { CorrectionController } from "../editor/correcting.js" */
/** @import { Rated, Rules } from "./controller.js" */
/** @import { HttpError } from "./network.js" */
/** @import { Feedback, Reading, State } from "./sitting.js" */
/** @import { Scan } from "./scan.js" */
/** @import { Correction, PendingSubmission } from "./store.js" */
import { ReadingController } from "./controller.js";
import { bindDialogs, openDialog } from "./dialogs.js";
import { browserSupported, element, embeddedJson, isNotShortcut } from "./dom.js";
import { ratingOf } from "./form.js";
import * as interval from "./interval.js";
import { backOff, isAccessError } from "./network.js";
import { Outbox } from "./outbox.js";
import { ScanCache } from "./scan-cache.js";
import { Sitting, awaitsOutline, screensOf } from "./sitting.js";
import * as status from "./status.js";
import { Drafts } from "./store.js";

// How many cases around the one on screen are loaded, for when the network fails.
const CASES_AHEAD = 10;
const CASES_BEHIND = 5;
const LOOK_AGAIN_MS = 60_000;

/**
 * @typedef {object} Settings
 * @property {string} state_url
 * @property {string} readings_url A token and a slash after it give one reading's address.
 * @property {boolean} allow_revision
 * @property {boolean} feedback Whether practice may show the coordinator's grades.
 * @property {boolean} editor Whether any reading may ask for an outline.
 * @property {number[]} grades_to_correct
 * @property {boolean} preview
 */

class ReadingPage {
  scans = new ScanCache((error) => isAccessError(error) && this.#refresh());
  /** Counts changes of screen, so that a slow download cannot bring back an earlier one. */
  #turn = 0;
  /** Count the requests for the state, so that a slow response cannot undo a later one. */
  #asked = 0;
  #applied = 0;
  /** The reading on screen or on its way; null between sittings. @type {Reading | null} */
  #current = null;
  /** What follows this sitting, once that is known. @type {State | null} */
  #following = null;
  #signedOut = false;
  /** The practice readings just answered, while the page stays on them for their feedback. @type {string[]} */
  #held = [];
  /** Whether the current reading is in the editor. */
  #editing = false;

  /**
   * @param {Settings & Rules} settings @param {State} state
   * @param {typeof CorrectionController} [Corrections] Loaded only for a study that needs it.
   */
  constructor(settings, state, Corrections) {
    this.settings = settings;
    this.outbox = new Outbox(state.owner, {
      urlOf: ({ token, body }) =>
        `${settings.readings_url}${token}/${"bits" in body ? "correction" : "submissions"}/`,
      csrf: () => this.sitting.state.csrf,
      fetchState: () => this.#fetchState(),
      onChange: () => this.#outboxChanged(),
      onReceipt: (submission, feedback) => this.#received(submission, feedback),
      // Cases are loaded ahead, so only the state tells of a pause or a withdrawn patient.
      onSettled: () => (this.#current ? this.#refresh() : this.#refreshUntilKnown()),
    });
    this.sitting = this.#sittingOf(state);
    this.controller = new ReadingController(settings, new Drafts(state.owner), {
      screenOf: ({ screen }) => this.sitting.screen(screen),
      onAnswers: (rated) => this.#answered(rated),
      onDone: () => this.#done(),
      onChoose: (structure) => this.#choose(structure),
    });
    this.corrections =
      Corrections &&
      new Corrections(this.controller.viewer, state.owner, {
        onCorrected: (reading, correction, structure) => this.#corrected(reading, correction, structure),
        onRegrade: (reading) => this.#open(reading, [], false),
      });
    this.#bind();
    this.outbox.send();
    if (!state.started) openDialog("instructions");
    if (state.status === "open") this.#advance();
    else this.#showFollowing(state);
  }

  #bind() {
    bindDialogs();
    element("#back").addEventListener("click", () => this.#goBack());
    for (const button of ["#forward", "#locked button"]) {
      element(button).addEventListener("click", () => this.#goOn());
    }
    element("#carry-on").addEventListener("click", () => this.#startNextSitting());
    element("#notice button").addEventListener("click", () => this.outbox.dismissRefused());
    addEventListener("keydown", (event) => {
      if (isNotShortcut(event) || event.repeat) return;
      if (event.key.toLowerCase() === "b") this.#goBack();
      if (event.key.toLowerCase() === "g") this.#goOn();
    });
    addEventListener("beforeunload", (event) => {
      if (this.outbox.busy) event.preventDefault();
    });
    // Another tab or computer may have rated this case meanwhile, or the next sitting has opened.
    addEventListener("focus", () => this.#refresh());
    setInterval(() => {
      const { opens_at, reason, previous } = this.#following ?? this.sitting.state;
      const due = reason === "paused" || previous || Date.parse(opens_at ?? "") <= Date.now();
      if (due && !this.#signedOut && !document.hidden) this.#refresh();
    }, LOOK_AGAIN_MS);
  }

  /** @param {Rated[]} rated */
  #answered(rated) {
    const { sitting, settings } = this;
    /** @param {string} part */
    const nameOf = (part) => sitting.name(rated[0].reading) + (settings.sets ? ` (${part})` : "");
    for (const { reading, answer, structure } of rated) {
      const key = settings.preview ? undefined : this.outbox.post(reading, nameOf(structure), answer);
      sitting.record(reading.token, { revision: reading.revision + 1, answer, key });
    }
    const [{ reading, answer, structure }, ...rest] = rated;
    const name = nameOf(rest.length ? `${rated.length} structures` : structure);
    status.showLast(`${name}: ${this.controller.form.wordingOf(ratingOf(answer))}`);
    const taught = settings.feedback && sitting.state.practice && !settings.preview && !reading.revision;
    this.#held = taught ? rated.map((each) => each.reading.token) : [];
  }

  /** @param {Reading} reading @param {Correction} correction @param {string} structure */
  #corrected(reading, correction, structure) {
    const { sitting, settings } = this;
    const name = `${sitting.name(reading)} (outline of ${structure})`;
    const key = settings.preview ? undefined : this.outbox.post(reading, name, correction);
    sitting.corrected.set(reading.token, key);
    status.showLast(`${name}: done`);
    this.#advance();
    if (settings.preview) this.corrections?.dropDrafts();
  }

  /** The coordinator's grade is shown while its outline is still on screen. */
  #done() {
    const answered = this.sitting.answered.find(({ token }) => token === this.#held[0]);
    if (answered && !this.#current?.revision) this.#open(answered, this.#held);
    else this.#advance();
  }

  /** @param {PendingSubmission} submission @param {Feedback | null} feedback */
  #received({ token, body }, feedback) {
    if ("bits" in body) return this.corrections?.dropDrafts(token);
    const known = this.sitting.feedback.set(token, feedback);
    if (feedback) this.controller.update();
    else if (this.#held.length && this.#held.every((each) => known.get(each) === null)) this.#advance();
    else if (this.#held[0] === token) status.showFeedback("");
  }

  #outboxChanged() {
    const { outbox } = this;
    status.showSaveState(this.settings.preview ? "preview" : outbox.state, outbox.unstored);
    for (const refused of outbox.refused.all()) {
      if (!this.sitting.retract(refused)) continue;
      status.showLast("");
      this.#held = [];
      status.showFeedback("");
      this.controller.update();
    }
  }

  #advance() {
    const reading = this.sitting.after(this.#current);
    if (reading) this.#open(reading);
    else this.#endSitting();
  }

  #goOn() {
    if (this.#current?.revision && !this.#editing && this.controller.leave()) this.#advance();
  }

  /** @param {number} index Of a structure on the screen. */
  #choose(index) {
    const current = this.#current;
    if (!current || index === current.structure) return;
    const reading = this.sitting.screen(current.screen).readings.find((each) => each.structure === index);
    if (reading?.from_scratch && reading.corrected) return;
    if (reading && this.controller.leave()) this.#open(reading, reading.revision ? this.#held : []);
  }

  #goBack() {
    const { sitting, readings } = this.#behind();
    if (!readings.length || !this.controller.leave()) return;
    this.sitting = sitting;
    this.#open(readings[0]);
  }

  /** The readings that Back leads to, nearest first, and their sitting. */
  #behind() {
    let { sitting } = this;
    let from = this.#current;
    const none = { sitting, readings: [] };
    if (!this.settings.allow_revision || this.#signedOut) return none;
    if (this.#following || !sitting.answered.length) {
      const state = this.#following ?? sitting.state;
      if (!state.previous) return none;
      sitting = this.#sittingOf({ ...state, ...state.previous, status: "open", previous: null });
      from = null;
    }
    return { sitting, readings: sitting.before(from) };
  }

  #startNextSitting() {
    if (!this.#following) return;
    this.sitting = this.#sittingOf(this.#following);
    status.showLast("");
    this.#advance();
  }

  /** @param {Reading | null} reading @param {string[]} held */
  #turnTo(reading, held = [], editing = false) {
    this.corrections?.clear();
    const scan = this.controller.viewer.view?.scan;
    const here = reading && scan?.url === this.#urlOf(reading.screen);
    if (here && scan.structures[reading.structure].sides.length) this.controller.release();
    else this.controller.clear("Loading the case…");
    [this.#current, this.#held, this.#editing] = [reading, held, editing];
    element("#revising").hidden = !reading?.revision || this.#locked;
    element("#locked").hidden = !this.#locked;
    this.#showPlace();
    return ++this.#turn;
  }

  get #locked() {
    if (this.#current?.corrected) return true;
    return Boolean(this.#current?.revision) && (this.#held.length > 0 || !this.settings.allow_revision);
  }

  /** Say where the reader is, and load the cases around that place. */
  #showPlace() {
    const current = this.#current;
    /** @param {Reading[]} readings */
    const others = (readings) => screensOf(readings).filter((each) => each !== current?.screen);
    const earlier = this.#behind().readings;
    const behind = others(earlier).slice(0, CASES_BEHIND);
    const ahead = others(current ? this.sitting.pending : []).slice(0, CASES_AHEAD);
    const needed = [current?.screen, ahead[0], behind[0], ...ahead.slice(1), ...behind.slice(1)];
    this.scans.keep(needed.flatMap((each) => (each ? [this.#urlOf(each)] : [])));
    status.showProgress(this.sitting, current);
    element("#back").hidden = !earlier.length;
    this.controller.update();
  }

  /** @param {Reading} reading @param {string[]} [held] */
  async #open(reading, held = [], editing = awaitsOutline(reading) && !held.length) {
    this.#following = null;
    const turn = this.#turnTo(reading, held, editing);
    interval.showScreen("case");
    for (let failures = 0; turn === this.#turn; failures++) {
      try {
        const scan = await this.scans.get(this.#urlOf(reading.screen));
        if (!scan.structures[reading.structure].sides.length) await scan.loadOutlines();
        if (turn !== this.#turn) return;
        if (editing) return await this.#edit(reading, scan);
        const awaited = this.#held.includes(reading.token) && !this.sitting.feedback.has(reading.token);
        if (awaited) status.showFeedback("Asking for the coordinator's grade…");
        return this.controller.present(reading, scan, this.#locked);
      } catch (error) {
        if (turn !== this.#turn) return;
        this.controller.clear(
          "This case has not loaded. Trying again… If this goes on, tell the coordinator.",
        );
        if (isAccessError(error)) await this.#refresh(reading);
        await backOff(failures);
      }
    }
  }

  /** @param {Reading} reading @param {Scan} scan */
  #edit(reading, scan) {
    const { form, list } = this.controller;
    list?.show(scan.structures, this.sitting.screen(reading.screen).readings, reading.structure);
    return this.corrections?.present(reading, scan, {
      wording: form.wordingOf(ratingOf(reading.answer)),
      mayChange: this.settings.allow_revision && !reading.from_scratch,
    });
  }

  #endSitting() {
    this.#turnTo(null);
    if (this.settings.preview) return interval.showEndOfPreview();
    interval.showWaiting(this.outbox.busy);
    // A busy outbox calls when it has settled.
    if (!this.outbox.busy) this.#refreshUntilKnown();
  }

  async #refreshUntilKnown() {
    const turn = this.#turn;
    for (let failures = 0; turn === this.#turn && !(await this.#refresh()); failures++) {
      await backOff(failures);
    }
  }

  /** @returns {Promise<State>} */
  async #fetchState() {
    try {
      return await this.sitting.fetchState(this.settings.state_url);
    } catch (error) {
      if (isAccessError(error)) this.#showSignedOut(/** @type {HttpError} */ (error));
      throw error;
    }
  }

  /**
   * Ask where the reader stands. Tells whether that has settled what is on the screen.
   * @param {Reading} [missing] A reading whose pixels the server would not give.
   */
  async #refresh(missing) {
    if (this.settings.preview) return true;
    const [sitting, asked] = [this.sitting, ++this.#asked];
    const state = await this.#fetchState().catch(() => null);
    if (!state) return this.#signedOut;
    if (sitting !== this.sitting || asked < this.#applied) return false;
    this.#applied = asked;
    this.#signedOut = false;
    if (state.reason !== "closed") this.outbox.send();
    return this.#follow(state, missing);
  }

  /**
   * Bring the list up to date, and leave a case that is no longer to be rated.
   * @param {State} state @param {Reading} [missing]
   */
  #follow(state, missing) {
    const { sitting } = this;
    const current = this.#current;
    /** @param {Reading[]} readings */
    const among = (readings) => readings.some((each) => each.token === current?.token);
    const revising = current?.revision && !this.#editing && current !== missing;
    // A finished practice screen may be listed no more, but its feedback has yet to be read.
    if (this.#held.length && state.status !== "closed" && !among(state.readings)) return true;
    if (!sitting.continuesIn(state)) {
      if (!revising || state.status === "closed") this.#showFollowing(state);
      return true;
    }
    sitting.state = state;
    if (among(revising ? sitting.readings : sitting.pending)) this.#showPlace();
    else if (current || sitting.pending.length) this.#advance();
    else return false;
    return true;
  }

  /** @param {State} state */
  #showFollowing(state) {
    const ended = this.sitting.state;
    this.#following = state;
    this.#turnTo(null);
    if (this.outbox.busy) return interval.showWaiting(true);
    const allSaved = !this.outbox.unstored.length;
    const over = state.status === "finished" || state.reason === "withdrawn";
    if (over && allSaved) this.corrections?.dropDrafts();
    interval.showFollowing(state, ended.status === "open" ? ended : null, allSaved);
  }

  /** No case stays on screen or in memory without the right to see it. @param {HttpError} error */
  #showSignedOut(error) {
    this.#signedOut = true;
    this.#turnTo(null);
    interval.showSignedOut(error);
  }

  /** @param {State} state @returns {Sitting} */
  #sittingOf(state) {
    return new Sitting(state, this.outbox.pending.all(), this.settings.grades_to_correct);
  }

  /** @param {string} screen */
  #urlOf(screen) {
    return `${this.settings.readings_url}${screen}/`;
  }
}

if (browserSupported()) {
  const settings = embeddedJson("settings");
  const editor = settings.editor ? await import("../editor/correcting.js") : null;
  new ReadingPage(settings, embeddedJson("state"), editor?.CorrectionController);
}

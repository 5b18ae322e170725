// The reading page: which case comes next, and what happens to an answer.

/** @import { Rules } from "./controller.js" */
/** @import { HttpError } from "./network.js" */
/** @import { Answer, PendingSubmission } from "./outbox.js" */
/** @import { Reading, State } from "./sitting.js" */
import { ReadingController } from "./controller.js";
import { bindDialogs, openDialog } from "./dialogs.js";
import { element, embeddedJson, isNotShortcut } from "./dom.js";
import { backOff, isAccessError } from "./network.js";
import { Outbox } from "./outbox.js";
import { ScanCache } from "./scan-cache.js";
import { Sitting } from "./sitting.js";
import * as status from "./status.js";

// Ask for more of a long sitting's readings when only this many are at hand.
const FEW_AHEAD = 10;
const LOOK_AGAIN_MS = 60_000;

/**
 * @typedef {object} Settings
 * @property {string} state_url
 * @property {string} readings_url A token and a slash after it give one reading's address.
 * @property {boolean} allow_revision
 * @property {boolean} preview
 */

class ReadingPage {
  scans = new ScanCache();
  /** Counts changes of screen, so that a slow download cannot bring back an earlier one. */
  #turn = 0;
  /** The reading on screen or on its way; null between sittings. @type {Reading | null} */
  #current = null;
  /** What follows this sitting, once that is known. @type {State | null} */
  #following = null;

  /** @param {Settings & Rules} settings @param {State} state */
  constructor(settings, state) {
    this.settings = settings;
    this.outbox = new Outbox(state.owner, {
      urlOf: (token) => `${settings.readings_url}${token}/submissions/`,
      csrf: () => this.sitting.state.csrf,
      checkIn: async () => void (await this.sitting.fetchState(settings.state_url)),
      report: (save) => {
        status.showSaveState(settings.preview ? "preview" : save);
        if (save === "saved" && this.#turn && !this.#current) this.#advance();
      },
      refused: (submission, error) => this.#refused(submission, error),
    });
    this.sitting = new Sitting(state, this.outbox.pending());
    this.controller = new ReadingController(settings, `segpanel.1.${state.owner}.draft.`, (reading, answer) =>
      this.#answered(reading, answer),
    );
    this.#bind();
    this.outbox.send();
    if (!state.started) openDialog("instructions");
    if (state.status === "open") this.#advance();
    else this.#showFollowing(state);
  }

  #bind() {
    bindDialogs();
    element("#back").addEventListener("click", () => this.#goBack());
    element("#forward").addEventListener("click", () => this.#advance());
    element("#carry-on").addEventListener("click", () => this.#carryOn());
    element("#notice button").addEventListener("click", status.dismissRefusals);
    addEventListener("keydown", (event) => {
      if (isNotShortcut(event) || event.repeat) return;
      if (event.key.toLowerCase() === "b") this.#goBack();
      if (event.key.toLowerCase() === "g" && this.#current?.revision) this.#advance();
    });
    addEventListener("beforeunload", (event) => {
      if (this.outbox.pending().length) event.preventDefault();
    });
    // Another tab or computer may have rated this case meanwhile, or the next sitting has opened.
    addEventListener("focus", () => this.#refresh());
    setInterval(() => {
      if (Date.parse(this.#following?.opens_at ?? "") <= Date.now()) this.#refresh();
    }, LOOK_AGAIN_MS);
  }

  /** @param {Reading} reading @param {Answer} answer */
  #answered(reading, answer) {
    const { sitting, settings } = this;
    if (!settings.preview)
      this.outbox.post(reading.token, sitting.name(reading), reading.revision, answer);
    sitting.record(reading.token, reading.revision + 1, answer);
    status.showLast(`${sitting.name(reading)}: ${this.controller.form.wording}`);
    this.#advance();
    if (sitting.pending.length <= FEW_AHEAD && sitting.left > sitting.pending.length)
      this.#refresh();
  }

  /** @param {PendingSubmission} submission @param {HttpError} error */
  #refused({ token, name }, error) {
    const reason = error.status === 404 ? "It is no longer open to you." : error.message;
    status.showRefusal(name, reason);
    status.showLast("");
    this.sitting.retract(token);
    this.#refresh();
  }

  #advance() {
    const [reading] = this.sitting.pending;
    if (reading) this.#open(reading);
    else this.#endSitting();
  }

  #previous() {
    const before = this.#current?.number ?? Infinity;
    const revisable = this.settings.allow_revision && this.#following?.status !== "closed";
    return this.sitting.readings.findLast(
      (each) => revisable && each.revision && each.number < before,
    );
  }

  #goBack() {
    const reading = this.#previous();
    if (reading) this.#open(reading);
  }

  #carryOn() {
    if (!this.#following) return;
    this.sitting = new Sitting(this.#following, this.outbox.pending());
    status.showLast("");
    this.#advance();
  }

  /** @param {Reading | null} reading */
  #turnTo(reading) {
    this.#current = reading;
    this.controller.clear("Loading the case…");
    status.showProgress(this.sitting, reading);
    element("#back").hidden = !this.#previous();
    element("#revising").hidden = !reading?.revision;
    return ++this.#turn;
  }

  /** @param {Reading} reading */
  async #open(reading) {
    this.#following = null;
    const turn = this.#turnTo(reading);
    status.showScreen("case");
    const url = this.#urlOf(reading);
    const after = this.sitting.pending.find((each) => each.token !== reading.token);
    const next = after && this.#urlOf(after);
    this.scans.keepOnly([url, next]);
    for (let failures = 0; turn === this.#turn; failures++) {
      try {
        const scan = await this.scans.get(url);
        if (turn !== this.#turn) return;
        this.controller.present(reading, scan);
        // After the first frame, which should not wait for the rest of the stack.
        requestAnimationFrame(() =>
          setTimeout(() => turn === this.#turn && this.scans.load(scan, next)),
        );
        return;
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

  async #endSitting() {
    const turn = this.#turnTo(null);
    const { state } = this.sitting;
    this.scans.keepOnly([]);
    if (this.settings.preview) return status.showEndOfPreview();
    if (state.status === "open") status.showInterval(null, state);
    // The outbox calls again when it is empty.
    if (this.outbox.pending().length) return;
    for (let failures = 0; turn === this.#turn && !(await this.#refresh()); failures++) {
      await backOff(failures);
    }
  }

  /**
   * Bring the list up to date, and leave a case that is no longer to be rated.
   * @param {Reading} [missing] A reading whose pixels the server would not give.
   */
  async #refresh(missing) {
    const { sitting, settings } = this;
    if (settings.preview) return true;
    const state = await sitting.fetchState(settings.state_url).catch((error) => {
      if (isAccessError(error)) status.showSignedOut(true);
    });
    if (!state || sitting !== this.sitting) return false;
    status.showSignedOut(false);
    const continues = sitting.continuesIn(state);
    if (continues) sitting.state = state;
    const current = this.#current;
    const revising = current?.revision && current !== missing && state.status !== "closed";
    if (revising) return true;
    if (!continues) this.#showFollowing(state);
    else if (!sitting.pending.some((each) => each.token === current?.token)) {
      if (current || sitting.pending.length) this.#advance();
      else return false;
    }
    return true;
  }

  /** @param {State} state */
  #showFollowing(state) {
    const ended = this.sitting.state;
    this.#following = state;
    this.#turnTo(null);
    const saved = !this.outbox.pending().length;
    status.showInterval(saved ? state : null, ended.status === "open" ? ended : null);
  }

  /** @param {Reading} reading */
  #urlOf({ token }) {
    return `${this.settings.readings_url}${token}/`;
  }
}

new ReadingPage(embeddedJson("settings"), embeddedJson("state"));

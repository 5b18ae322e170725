/** @import { ScreenAnswer } from "./screen-form.js" */
/** @import { Answer, PendingSubmission } from "./store.js" */
import { HttpError, request } from "./network.js";

/**
 * @typedef {object} Reading
 * @property {string} token
 * @property {string} screen The token of its screen, under which the pixels are served.
 * @property {number} number Its screen's place in the sitting, from 1.
 * @property {number} structure Its place on the screen, from 0.
 * @property {number} revision How many answers it has had.
 * @property {boolean} from_scratch It takes an outline, and no rating.
 * @property {boolean} correction_due
 * @property {boolean} corrected Its outline has been saved, and its rating is final.
 * @property {Answer | null} answer
 * @property {Feedback | null} feedback
 * @property {string} [key] That of its answer, if only this page knows of it so far.
 *
 * @typedef {{rating: number, note: string}} Feedback The coordinator's grade of a practice reading.
 *
 * @typedef {{readings: Reading[], answer: ScreenAnswer | null}} Screen
 *
 * @typedef {{revision: number, answer: Answer, key?: string}} GivenAnswer
 *
 * @typedef {"draft" | "paused" | "closed" | "withdrawn" | "unassigned"} Reason Why there is no case.
 *
 * @typedef {object} State What studyapp/queries/blinded.py tells a reader.
 * @property {string} owner
 * @property {string} csrf
 * @property {"open" | "waiting" | "finished" | "closed"} status
 * @property {Reason | null} reason
 * @property {string} note
 * @property {string | null} opens_at
 * @property {boolean} started Whether the reader has answered anything in the study.
 * @property {boolean} practice
 * @property {number} sitting
 * @property {number} sittings
 * @property {number} total Screens, as is `left`.
 * @property {number} left
 * @property {number | null} typical_seconds
 * @property {Reading[]} readings Those of the last few screens and of the next.
 * @property {Record<string, ScreenAnswer>} screen_answers
 * @property {Partial<State> | null} previous The sitting that has just ended, while it can be corrected.
 */

/** Each token once, in order. @param {Reading[]} readings */
export const screensOf = (readings) => [...new Set(readings.map(({ screen }) => screen))];

/** @param {Reading} reading */
export const awaitsOutline = (reading) =>
  reading.correction_due || (reading.from_scratch && !reading.corrected);

/** @param {Reading} reading */
const unfinished = (reading) => !reading.revision || reading.correction_due;

/** The readings of one sitting, or of the practice, with the answers given here laid over them. */
export class Sitting {
  /** The latest last. @type {Map<string, GivenAnswer>} */
  #given = new Map();
  /** The keys of the corrections saved here, by token. @type {Map<string, string | undefined>} */
  corrected = new Map();
  /** What receipts have brought. @type {Map<string, Feedback | null>} */
  feedback = new Map();
  /** Of the screens finished here, by token. @type {Map<string, number>} */
  #seconds = new Map();

  /** @param {State} state @param {PendingSubmission[]} unsent @param {number[]} gradesToCorrect */
  constructor(state, unsent, gradesToCorrect) {
    this.gradesToCorrect = gradesToCorrect;
    this.state = state;
    for (const { token, body } of unsent) {
      if ("bits" in body) this.corrected.set(token, body.key);
      else this.record(token, { revision: body.revision + 1, answer: body, key: body.key });
    }
  }

  /** @returns {Reading[]} */
  get readings() {
    return this.state.readings.map((listed) => {
      const reading = { ...listed, feedback: listed.feedback ?? this.feedback.get(listed.token) ?? null };
      const given = this.#given.get(reading.token);
      if (given && given.revision > reading.revision) {
        const asked = this.gradesToCorrect.some((grade) => grade === given.answer.rating);
        Object.assign(reading, given, { correction_due: asked && !reading.corrected });
      }
      if (!this.corrected.has(reading.token)) return reading;
      return { ...reading, revision: reading.revision || 1, correction_due: false, corrected: true };
    });
  }

  /** @param {string} token @returns {Screen} */
  screen(token) {
    const readings = this.readings.filter(({ screen }) => screen === token);
    const unlisted = [...this.#given.values()].filter(
      ({ answer }) => answer.screen && readings.some((each) => each.answer === answer),
    );
    return { readings, answer: unlisted.at(-1)?.answer.screen ?? this.state.screen_answers[token] ?? null };
  }

  /**
   * What comes next: its own correction, then on down its screen's list, and then from the top.
   * @param {Reading | null} reading
   */
  after(reading) {
    const { pending } = this;
    const own = pending.filter(({ screen }) => screen === reading?.screen);
    const due = own.find(({ token, correction_due }) => token === reading?.token && correction_due);
    const below = own.find(({ structure }) => structure > (reading?.structure ?? 0));
    return due ?? below ?? own.at(0) ?? pending.at(0);
  }

  /** The answered ones that Back leads to, nearest first. @param {Reading | null} reading */
  before(reading) {
    const answered = this.answered.reverse();
    if (!reading) return answered;
    const earlier = answered.filter(
      ({ number, structure }) => (number - reading.number || structure - reading.structure) < 0,
    );
    // After a jump, the structure just rated may lie further down the list.
    const latest = [...this.#given.keys()].at(-1);
    const slip = answered.find(({ token, screen }) => token === latest && screen === reading.screen);
    return slip && !reading.revision ? [slip, ...earlier] : earlier;
  }

  get pending() {
    return this.readings.filter(unfinished);
  }

  get answered() {
    return this.readings.filter((reading) => reading.revision && !reading.corrected);
  }

  get left() {
    const listed = this.state.readings.filter(unfinished);
    return this.state.left - (screensOf(listed).length - screensOf(this.pending).length);
  }

  /** @param {Reading} reading */
  name(reading) {
    return `${this.state.practice ? "Practice case" : "Case"} ${reading.number}`;
  }

  /** From the reader's median time over the latest cases. */
  get minutesLeft() {
    const times = [...this.#seconds.values()].slice(-15);
    const median = times.sort((a, b) => a - b)[times.length >> 1];
    if (this.gradesToCorrect.length && this.state.total - this.left < 3) return null;
    // Only the site's figure includes the time for corrections.
    const typical = times.length >= 3 && !this.gradesToCorrect.length ? median : this.state.typical_seconds;
    return typical === null ? null : Math.ceil((typical * this.left) / 60);
  }

  /** @param {string} token @param {GivenAnswer} given */
  record(token, given) {
    this.#given.delete(token);
    this.#given.set(token, given);
    const screen = this.state.readings.find((each) => each.token === token)?.screen ?? "";
    const answers = this.screen(screen).readings.map(({ answer }) => answer);
    if (!screen || answers.includes(null)) return;
    this.#seconds.set(screen, answers.reduce((sum, each) => sum + (each?.active_seconds ?? 0), 0));
  }

  /** Tells whether the answer had been recorded here. @param {PendingSubmission} refused */
  retract({ token, body }) {
    if (this.corrected.get(token) === body.key) return this.corrected.delete(token);
    return this.#given.get(token)?.key === body.key && this.#given.delete(token);
  }

  /** @param {State} state */
  continuesIn({ status, sitting, practice }) {
    const { state } = this;
    return (
      [status, state.status].every((each) => each === "open") &&
      sitting === state.sitting &&
      practice === state.practice
    );
  }

  /** @param {string} url @returns {Promise<State>} */
  async fetchState(url) {
    // Marked as htmx marks its polls, so that a page left open does not keep its reader signed in.
    const state = await (await request(url, { headers: { "HX-Request": "true" } })).json();
    // Someone else has signed in.
    if (state.owner !== this.state.owner) throw new HttpError(403, {});
    this.state.csrf = state.csrf;
    return state;
  }
}

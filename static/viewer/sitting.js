/** @import { Answer, PendingSubmission } from "./store.js" */
import { HttpError, request } from "./network.js";

/**
 * @typedef {object} Reading
 * @property {string} token
 * @property {number} number Its place in the sitting, from 1.
 * @property {number} revision How many answers it has had.
 * @property {Answer | null} answer
 * @property {string} [key] That of its answer, if only this page knows of it so far.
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
 * @property {number} total
 * @property {number} left
 * @property {number | null} typical_seconds
 * @property {Reading[]} readings The last few answered and the next few dozen.
 * @property {Partial<State> | null} previous The sitting that has just ended, while it can be corrected.
 */

/** The readings of one sitting, or of the practice, with the answers given here laid over them. */
export class Sitting {
  /** @type {Map<string, GivenAnswer>} */
  #given = new Map();

  /** @param {State} state @param {PendingSubmission[]} unsent */
  constructor(state, unsent) {
    this.state = state;
    for (const { token, body } of unsent) {
      this.record(token, { revision: body.revision + 1, answer: body, key: body.key });
    }
  }

  /** @returns {Reading[]} */
  get readings() {
    return this.state.readings.map((reading) => {
      const given = this.#given.get(reading.token);
      return given && given.revision > reading.revision ? { ...reading, ...given } : reading;
    });
  }

  get pending() {
    return this.readings.filter((reading) => !reading.revision);
  }

  get answered() {
    return this.readings.filter((reading) => reading.revision);
  }

  get left() {
    const listed = this.state.readings.filter((reading) => !reading.revision).length;
    return this.state.left - (listed - this.pending.length);
  }

  /** @param {Reading} reading */
  name(reading) {
    return `${this.state.practice ? "Practice case" : "Case"} ${reading.number}`;
  }

  /** From the reader's median time over the latest cases. */
  get minutesLeft() {
    const times = [...this.#given.values()].slice(-15).map(({ answer }) => answer.active_seconds);
    const median = times.sort((a, b) => a - b)[times.length >> 1];
    const typical = times.length >= 3 ? median : this.state.typical_seconds;
    return typical === null ? null : Math.ceil((typical * this.left) / 60);
  }

  /** @param {string} token @param {GivenAnswer} given */
  record(token, given) {
    this.#given.set(token, given);
  }

  /** Tells whether the answer had been recorded here. @param {PendingSubmission} refused */
  retract({ token, body }) {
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

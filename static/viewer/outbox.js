/** @import { Feedback, Reading, State } from "./sitting.js" */
/** @import { Answer, Correction, PendingSubmission } from "./store.js" */
import { HttpError, backOff, isAccessError, request } from "./network.js";
import { SubmissionStore, randomKey } from "./store.js";

const KEPT_FOR_REOPENING =
  "This computer keeps what you answered, and sends it if the study is reopened.";

/**
 * "blocked": the site takes none of the waiting answers, and asking again would not help.
 * @typedef {"saved" | "saving" | "offline" | "signed-out" | "blocked"} SaveState
 *
 * @typedef {object} OutboxHooks What the outbox needs of the page.
 * @property {(submission: PendingSubmission) => string} urlOf
 * @property {() => string} csrf
 * @property {() => Promise<State>} fetchState Renews the CSRF token; fails unless this reader is signed in.
 * @property {() => void} onChange
 * @property {(submission: PendingSubmission, feedback: Feedback | null) => void} onReceipt
 * @property {() => void} onSettled Every answer has been stored, refused or blocked.
 */

/**
 * Answers wait in the browser's storage until the server has given a receipt, so they outlive a
 * reload. If two tabs send the same one, its key makes the server store it once. A refused answer
 * stays there too, until the reader has dismissed the notice about it.
 */
export class Outbox {
  /** @type {SaveState} */
  state = "saved";
  #blockedBecause = "";

  /** @param {string} owner @param {OutboxHooks} hooks */
  constructor(owner, hooks) {
    this.pending = new SubmissionStore("outbox", owner);
    this.refused = new SubmissionStore("refused", owner);
    this.hooks = hooks;
    addEventListener("storage", hooks.onChange);
  }

  /** Whether answers are on their way. */
  get busy() {
    return this.state !== "saved" && this.state !== "blocked";
  }

  /** The answers that the site would not take, each with its reason. */
  get unstored() {
    const blocked = this.state === "blocked" ? this.pending.all() : [];
    const reason = this.#blockedBecause;
    return [...this.refused.all(), ...blocked.map((each) => ({ ...each, reason }))];
  }

  dismissRefused() {
    for (const submission of this.refused.all()) this.refused.remove(submission);
    this.hooks.onChange();
  }

  /** Returns the answer's key. @param {Reading} reading @param {string} name @param {Answer | Correction} answer */
  post({ token, revision, key: previous_key }, name, answer) {
    const key = randomKey();
    // Strictly in order, whatever the clock does: a correction must arrive after the answer that
    // it corrects, and before the one that ends its sitting.
    const written = Math.max(Date.now(), (this.pending.all().at(-1)?.written ?? 0) + 1);
    this.pending.add({ token, name, written, body: { ...answer, key, revision, previous_key } });
    this.send();
    return key;
  }

  async send() {
    if (this.busy) return;
    if (!this.pending.all().length) return this.#enter("saved");
    this.#blockedBecause = "";
    for (let failures = 0, next; !this.#blockedBecause && (next = this.pending.all()[0]);) {
      if (!failures) this.#enter("saving");
      try {
        await this.#deliver(next);
        failures = 0;
      } catch (error) {
        if (error instanceof HttpError && error.endedForGood) {
          this.#blockedBecause = "The study is no longer open to you.";
        } else {
          this.#enter(isAccessError(error) ? "signed-out" : "offline");
          await backOff(failures++);
        }
      }
    }
    this.#enter(this.#blockedBecause ? "blocked" : "saved");
    this.hooks.onSettled();
  }

  /** @param {SaveState} state */
  #enter(state) {
    this.state = state;
    this.hooks.onChange();
  }

  /** Returns once the answer is stored, refused or blocked. @param {PendingSubmission} submission */
  async #deliver(submission) {
    let refusal = await this.#attempt(submission);
    if (isAccessError(refusal)) {
      // Only if this reader is still the one signed in does "not found" mean a withdrawn case.
      await this.hooks.fetchState();
      refusal = await this.#attempt(submission);
    }
    if (!refusal) return this.pending.remove(submission);
    if (![400, 404, 409].includes(refusal.status)) throw refusal;
    if (refusal.status === 400 && (await this.hooks.fetchState()).reason === "closed") {
      this.#blockedBecause = `The study has closed, and is no longer open to you. ${KEPT_FOR_REOPENING}`;
    } else {
      const gone = refusal.status === 404;
      this.#refuse(submission, gone ? "It is no longer open to you." : refusal.message);
    }
  }

  /**
   * Corrections of a refused answer fall with it: their revision now belongs to another answer.
   * @param {PendingSubmission} submission @param {string} reason
   */
  #refuse({ token, written }, reason) {
    const fallen = this.pending
      .all()
      .filter((each) => each.token === token && each.written >= written);
    for (const each of fallen.reverse()) {
      this.refused.add({ ...each, reason });
      this.pending.remove(each);
    }
  }

  /** @param {PendingSubmission} submission */
  async #attempt(submission) {
    const { body } = submission;
    try {
      const response = await request(this.hooks.urlOf(submission), {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-CSRFToken": this.hooks.csrf() },
        body: JSON.stringify(body),
      });
      // A proxy's sign-in page answers 200 too. Only our own key coming back is a receipt.
      const receipt = await response.json();
      if (receipt.key !== body.key) throw new Error("That was no receipt.");
      this.hooks.onReceipt(submission, receipt.feedback);
      return null;
    } catch (error) {
      if (error instanceof HttpError) return error;
      throw error;
    }
  }
}

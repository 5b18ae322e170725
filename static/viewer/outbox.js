/** @import { FormValues } from "./form.js" */
/** @import { Mark } from "./view.js" */
import { HttpError, backOff, request, isAccessError } from "./network.js";

/**
 * @typedef {FormValues & {marks: Mark[], active_seconds: number, slices_seen: Record<string, number[]>}} Answer
 *
 * @typedef {object} PendingSubmission An answer that has no receipt yet.
 * @property {string} token
 * @property {string} name What the reader calls the case.
 * @property {number} written
 * @property {Answer & {key: string, revision: number}} body
 *
 * @typedef {"saved" | "saving" | "offline" | "signed-out"} SaveState
 *
 * @typedef {object} OutboxHooks What the outbox needs of the page.
 * @property {(token: string) => string} urlOf
 * @property {() => string} csrf
 * @property {() => Promise<void>} checkIn Renews the CSRF token; fails unless this reader is signed in.
 * @property {(state: SaveState) => void} report
 * @property {(submission: PendingSubmission, error: HttpError) => void} refused
 */

/**
 * Answers wait in the browser's storage until the server has given a receipt, so they outlive a
 * reload. Each has an entry of its own, so tabs never overwrite one another; if two tabs send the
 * same one, its key makes the server store it once.
 */
export class Outbox {
  #sending = false;

  /** @param {string} owner @param {OutboxHooks} hooks */
  constructor(owner, hooks) {
    this.prefix = `segpanel.1.${owner}.outbox.`;
    this.hooks = hooks;
  }

  /** Oldest first. @returns {PendingSubmission[]} */
  pending() {
    return Object.entries(localStorage)
      .filter(([name]) => name.startsWith(this.prefix))
      .map(([, text]) => JSON.parse(text))
      .sort((a, b) => a.written - b.written);
  }

  /** @param {string} token @param {string} name @param {number} revision @param {Answer} answer */
  post(token, name, revision, answer) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const key = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    // Strictly in order, whatever the clock does: a correction must arrive after the answer that
    // it corrects, and before the one that ends its sitting.
    const written = Math.max(Date.now(), (this.pending().at(-1)?.written ?? 0) + 1);
    const submission = { token, name, written, body: { ...answer, key, revision } };
    localStorage.setItem(this.prefix + key, JSON.stringify(submission));
    this.send();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    for (let failures = 0, submission; (submission = this.pending()[0]);) {
      if (!failures) this.hooks.report("saving");
      try {
        await this.#deliver(submission);
        localStorage.removeItem(this.prefix + submission.body.key);
        failures = 0;
      } catch (error) {
        this.hooks.report(isAccessError(error) ? "signed-out" : "offline");
        await backOff(failures++);
      }
    }
    this.#sending = false;
    this.hooks.report("saved");
  }

  /** Returns once the server has stored the answer or refused it for good. @param {PendingSubmission} submission */
  async #deliver(submission) {
    let refusal = await this.#attempt(submission);
    if (isAccessError(refusal)) {
      // Only if this reader is still the one signed in does "not found" mean a withdrawn case.
      await this.hooks.checkIn();
      refusal = await this.#attempt(submission);
    }
    if (!refusal) return;
    if (![400, 404, 409].includes(refusal.status)) throw refusal;
    this.hooks.refused(submission, refusal);
  }

  /** @param {PendingSubmission} submission */
  async #attempt({ token, body }) {
    try {
      const reply = await request(this.hooks.urlOf(token), {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-CSRFToken": this.hooks.csrf() },
        body: JSON.stringify(body),
      });
      // A proxy's sign-in page answers 200 too. Only our own key coming back is a receipt.
      const receipt = await reply.json();
      if (receipt.key !== body.key) throw new Error("That was no receipt.");
      return null;
    } catch (error) {
      if (error instanceof HttpError) return error;
      throw error;
    }
  }
}

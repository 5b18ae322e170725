// What the reading page keeps in the browser. A reader may come back after an upgrade of the site,
// so the names and fields of these entries must stay readable.

/** @import { FormValues } from "./form.js" */
/** @import { ScreenAnswer } from "./screen-form.js" */
/** @import { Mark } from "./view.js" */

/**
 * @typedef {FormValues & {marks: Mark[], active_seconds: number, slices_seen: Record<string, number[]>, rest?: boolean, screen?: ScreenAnswer}} Answer
 *
 * @typedef {{shape: number[], box: number[][], bits: string, active_seconds: number}} Correction
 *
 * @typedef {object} PendingSubmission An answer that has no receipt.
 * @property {string} token
 * @property {string} name What the reader calls the case.
 * @property {number} written
 * @property {(Answer | Correction) & {key: string, revision: number, previous_key?: string}} body
 * @property {string} [reason] Why it was not stored.
 */

/** @param {string} owner @param {"outbox" | "refused" | "draft"} kind */
const storagePrefix = (owner, kind) => `segpanel.1.${owner}.${kind}.`;

export function randomKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Each case once. @param {PendingSubmission[]} submissions */
export const namesOf = (submissions) => [...new Set(submissions.map(({ name }) => name))];

/** Unfinished answers, which outlast a reload of their tab. */
export class Drafts {
  /** @param {string} owner */
  constructor(owner) {
    this.prefix = storagePrefix(owner, "draft");
  }

  /** @param {string} name */
  get(name) {
    return JSON.parse(sessionStorage.getItem(this.prefix + name) ?? "null");
  }

  /** @param {string} name @param {unknown} draft */
  keep(name, draft) {
    sessionStorage.setItem(this.prefix + name, JSON.stringify(draft));
  }

  /** @param {string} name */
  drop(name) {
    sessionStorage.removeItem(this.prefix + name);
  }
}

/** Each submission has an entry of its own, so tabs never overwrite one another. */
export class SubmissionStore {
  /** @param {"outbox" | "refused"} kind @param {string} [owner] Without one, every reader's. */
  constructor(kind, owner = "") {
    this.kind = kind;
    this.owner = owner;
  }

  /** Oldest first. @returns {PendingSubmission[]} */
  all() {
    return Object.entries(localStorage)
      .filter(([name]) => name.startsWith(storagePrefix(this.owner || name.split(".")[2], this.kind)))
      .map(([, text]) => JSON.parse(text))
      .sort((a, b) => a.written - b.written);
  }

  /** @param {PendingSubmission} submission */
  add(submission) {
    localStorage.setItem(this.#nameOf(submission), JSON.stringify(submission));
  }

  /** @param {PendingSubmission} submission */
  remove(submission) {
    localStorage.removeItem(this.#nameOf(submission));
  }

  /** @param {PendingSubmission} submission */
  #nameOf({ body }) {
    return storagePrefix(this.owner, this.kind) + body.key;
  }
}

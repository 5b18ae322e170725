const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 5000;

/** The site itself answered, and not with success. */
export class HttpError extends Error {
  /** @param {number} status @param {{detail?: string, ended?: string}} body */
  constructor(status, { detail, ended }) {
    super(detail ?? `The server answered ${status}.`);
    this.status = status;
    /** Why the reader's link no longer lets them in: expired, revoked, withdrawn or deleted. */
    this.ended = ended;
  }

  /** Whether not even a new link would help. */
  get endedForGood() {
    return this.ended === "withdrawn" || this.ended === "deleted";
  }
}

/** Whether signing in again may cure this failure. @param {unknown} error */
export const isAccessError = (error) =>
  error instanceof HttpError && [401, 403, 404].includes(error.status);

/**
 * The time limit turns a connection that has silently died into a failure that can be retried.
 * @param {string} url @param {RequestInit} [options] @param {number} [seconds]
 */
export async function request(url, options = {}, seconds = 15) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(seconds * 1000) });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  // The site refuses in JSON. Anything else, such as a proxy's page, is no reason to give up.
  throw body ? new HttpError(response.status, body) : new Error(`Error ${response.status}.`);
}

/**
 * Wait longer after each failure, but no longer once the network is back.
 * @param {number} failures
 * @returns {Promise<void>}
 */
export function backOff(failures) {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** failures));
    addEventListener("online", wake);
    function wake() {
      clearTimeout(timer);
      removeEventListener("online", wake);
      resolve();
    }
  });
}

// A longer stillness is an interruption, and counts as this much.
const LONGEST_PAUSE_MS = 30_000;

/** Counts the seconds in which a case is on screen, in a visible tab, with someone at work. */
export class ActiveClock {
  #total = 0;
  /** @type {number | null} */
  #last = null;
  #running = false;

  constructor() {
    for (const type of ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"]) {
      document.addEventListener(type, () => this.#tick(), { capture: true, passive: true });
    }
    // A dialog opens or closes only after the input that asked for it has been counted.
    const dialogs = { subtree: true, attributeFilter: ["open"] };
    new MutationObserver(() => this.#tick()).observe(document.body, dialogs);
  }

  /** Stop, and set the count. @param {number} seconds */
  reset(seconds) {
    this.#total = seconds * 1000;
    this.#last = null;
    this.#running = false;
  }

  start() {
    this.#running = true;
    this.#tick();
  }

  get seconds() {
    this.#tick();
    return Math.round(this.#total) / 1000;
  }

  #tick() {
    const now = performance.now();
    if (this.#last !== null) this.#total += Math.min(now - this.#last, LONGEST_PAUSE_MS);
    const attending = this.#running && !document.hidden && !document.querySelector("dialog[open]");
    this.#last = attending ? now : null;
  }
}

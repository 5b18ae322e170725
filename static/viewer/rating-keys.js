// What was typed before began no number, or came too early to be sure of.
const SPOILT = "?";

/** Turns keys into ratings. On a long scale a grade's number may have two digits. */
export class RatingKeys {
  #typed = "";

  /** @param {HTMLElement[]} grades */
  constructor(grades) {
    this.ratings = new Map(grades.map(({ dataset }) => [dataset.shortcut ?? "", dataset.rating ?? ""]));
  }

  reset() {
    this.#typed = "";
  }

  /** A key that was too early to count may have been the first digit of a number. */
  spoil() {
    if (this.#typed) this.#typed = SPOILT;
  }

  /**
   * The rating that the keys so far stand for. It is `certain` unless a further digit could change
   * it, or it followed a digit with which it makes no grade.
   * @param {KeyboardEvent} event
   */
  press({ key, code }) {
    // The key's place counts too, so that digits need no Shift on a French keyboard.
    const byPlace = /^Digit\d$/.test(code) && !/^[\dx]$/i.test(key);
    const pressed = byPlace ? code.slice(-1) : key.toLowerCase();
    const digit = /^\d$/.test(pressed);
    const continued = digit ? this.#typed + pressed : pressed;
    const typed = this.ratings.has(continued) ? continued : pressed;
    const rating = this.ratings.get(typed);
    if (!rating) return null;
    const longer = [...this.ratings.keys()].filter((each) => each !== typed && each.startsWith(typed));
    this.#typed = longer.length ? typed : "";
    return { rating, typed, longer, certain: !longer.length && typed === continued };
  }
}

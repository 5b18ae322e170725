/** @import { QuestionAnswer } from "./questions.js" */
import { element, elements, find, setPressed, setText } from "./dom.js";
import { Questions, sendable } from "./questions.js";

export const CANNOT_ASSESS = "cannot-assess";
/** @type {Record<string, number | undefined>} */
const ARROW_STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/**
 * @typedef {object} FormValues
 * @property {number | null} rating
 * @property {boolean} cannot_assess
 * @property {QuestionAnswer[]} answers
 * @property {string} comment
 */

/** As a grade's button names it; empty for none. @param {FormValues | null} values */
export const ratingOf = (values) =>
  values?.cannot_assess ? CANNOT_ASSESS : `${values?.rating ?? ""}`;

/** The scale, the further questions and the comment of templates/reading/form.html. */
export class RatingForm {
  root = find("#answers", HTMLFormElement);
  comment = find("#comment", HTMLTextAreaElement);
  grades = elements("[data-rating]", this.root);
  questions = new Questions(element("#structure-questions"));
  saveButton = element(".primary", this.root);
  rating = "";

  constructor() {
    // The grades are one stop for Tab, like radio buttons, so the further questions come soon.
    for (const [at, grade] of this.grades.entries()) {
      grade.addEventListener("keydown", ({ key }) => {
        const step = ARROW_STEPS[key];
        if (step) this.grades.at((at + step) % this.grades.length)?.focus();
      });
      grade.addEventListener("focus", () => {
        for (const each of this.grades) each.tabIndex = each === grade ? 0 : -1;
      });
    }
  }

  /** @param {string} rating */
  choose(rating) {
    this.rating = rating;
    for (const grade of this.grades) setPressed(grade, grade.dataset.rating === rating);
  }

  /** @param {string} rating */
  wordingOf(rating) {
    return this.#grade(rating)?.lastChild?.textContent?.trim() ?? "";
  }

  /** @param {string} rating */
  shortcutOf(rating) {
    return this.#grade(rating)?.dataset.shortcut?.toUpperCase() ?? "";
  }

  /** @param {string} rating */
  #grade(rating) {
    return this.grades.find((grade) => grade.dataset.rating === rating);
  }

  /** A locked form shows an answer that cannot be changed. @param {boolean} locked */
  lock(locked) {
    for (const part of [...this.root.querySelectorAll("fieldset"), this.comment]) part.disabled = locked;
  }

  /** @param {boolean} enabled */
  enable(enabled) {
    if (this.root.dataset.ready === `${enabled}`) return;
    this.root.dataset.ready = `${enabled}`;
    for (const button of elements("button[aria-disabled]", this.root)) {
      button.setAttribute("aria-disabled", `${!enabled}`);
    }
  }

  /** @returns {FormValues} */
  read() {
    const cannot_assess = this.rating === CANNOT_ASSESS;
    const rating = this.rating && !cannot_assess ? Number(this.rating) : null;
    const answers = this.questions.read();
    return { rating, cannot_assess, answers, comment: sendable(this.comment.value) };
  }

  /** @param {FormValues | null} values */
  fill(values) {
    this.choose(ratingOf(values));
    this.comment.value = values?.comment ?? "";
    this.questions.fill(values?.answers ?? []);
    element(".questions", this.root).scrollTop = 0;
    this.hint("");
  }

  /** Where the form is too long for the screen, what follows the rating comes into view. */
  showQuestions() {
    element(".further", this.root).scrollIntoView({ block: "nearest" });
  }

  /** @param {string} text */
  hint(text) {
    setText(element("#hint"), text);
  }
}

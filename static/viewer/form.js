import { element, elements, find, setText } from "./dom.js";

export const CANNOT_ASSESS = "cannot-assess";

/**
 * @typedef {object} FormValues
 * @property {number | null} rating
 * @property {boolean} cannot_assess
 * @property {{question: number, options: number[], text: string}[]} answers
 * @property {string} comment
 */

/** The scale, the further questions and the comment of templates/reading/form.html. */
export class RatingForm {
  root = find("#answers", HTMLFormElement);
  comment = find("#comment", HTMLTextAreaElement);
  grades = elements("[data-rating]", this.root);
  questions = elements("[data-question]", this.root);
  rating = "";

  /** @param {string} rating */
  choose(rating) {
    this.rating = rating;
    for (const grade of this.grades) grade.ariaPressed = `${grade.dataset.rating === rating}`;
  }

  get wording() {
    const chosen = this.grades.find((grade) => grade.dataset.rating === this.rating);
    return chosen?.lastChild?.textContent?.trim() ?? "";
  }

  /** The key's place counts too, so that digits need no Shift on a French keyboard. @param {KeyboardEvent} event */
  ratingFor(event) {
    const keys = [event.key.toLowerCase(), event.code.replace("Digit", "")];
    return this.grades.find((grade) => keys.includes(grade.dataset.shortcut ?? "?"))?.dataset
      .rating;
  }

  /** @param {boolean} enabled */
  enable(enabled) {
    if (this.root.dataset.ready === `${enabled}`) return;
    this.root.dataset.ready = `${enabled}`;
    for (const button of elements("button", this.root)) button.ariaDisabled = `${!enabled}`;
  }

  /** @returns {FormValues} */
  read() {
    const cannot_assess = this.rating === CANNOT_ASSESS;
    const rating = this.rating && !cannot_assess ? Number(this.rating) : null;
    const answers = this.questions.map(answerTo);
    return { rating, cannot_assess, answers, comment: sendable(this.comment.value) };
  }

  /** @param {FormValues | null} values */
  fill(values) {
    this.choose(values?.cannot_assess ? CANNOT_ASSESS : `${values?.rating ?? ""}`);
    this.comment.value = values?.comment ?? "";
    for (const question of this.questions) {
      const answer = values?.answers.find(
        (each) => `${each.question}` === question.dataset.question,
      );
      for (const field of question.querySelectorAll("textarea")) field.value = answer?.text ?? "";
      for (const field of question.querySelectorAll("input")) {
        field.checked = answer?.options.includes(Number(field.value)) ?? false;
      }
    }
    element(".further", this.root).scrollTop = 0;
    this.hint("");
  }

  /** Takes the reader to the first required question that has no answer, if there is one. */
  askForMissing() {
    const missing = this.questions.find((question) => {
      const { options, text } = answerTo(question);
      return "required" in question.dataset && !options.length && !text.trim();
    });
    if (!missing) return false;
    this.hint(`Please answer: ${element("legend", missing).textContent}`);
    element("input, textarea", missing).focus();
    return true;
  }

  /** @param {string} text */
  hint(text) {
    setText(element("#hint"), text);
  }
}

/** @param {HTMLElement} question */
function answerTo(question) {
  const chosen = [...question.querySelectorAll("input")].filter((input) => input.checked);
  return {
    question: Number(question.dataset.question),
    options: chosen.map((input) => Number(input.value)),
    text: sendable(question.querySelector("textarea")?.value ?? ""),
  };
}

/** Pasted text can hold NUL or half a character, for which the rating would be refused. @param {string} text */
const sendable = (text) => text.replace(/[\0\p{Surrogate}]/gu, "");

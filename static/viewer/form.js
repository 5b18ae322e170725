import { element, elements, find, setPressed, setText } from "./dom.js";

export const CANNOT_ASSESS = "cannot-assess";
/** @type {Record<string, number | undefined>} */
const ARROW_STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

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

  get wording() {
    const chosen = this.grades.find((grade) => grade.dataset.rating === this.rating);
    return chosen?.lastChild?.textContent?.trim() ?? "";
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
    element(".questions", this.root).scrollTop = 0;
    this.hint("");
  }

  /** Where the form is too long for the screen, what follows the rating comes into view. */
  showQuestions() {
    element(".further", this.root).scrollIntoView({ block: "nearest" });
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

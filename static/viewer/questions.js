import { element, elements } from "./dom.js";

// Either decimal mark. "1,000" could mean two things, so it is no number.
const NUMBER = /^-?(\d+\.?|\d*\.\d+|\d*,(?!\d{3}$)\d+)$/;

/** @typedef {{question: number, options: number[], text: string, number?: number | null}} QuestionAnswer */

/** A group of further questions, each from templates/reading/question.html. */
export class Questions {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.all = elements("[data-question]", root);
    this.required = this.all.filter((question) => "required" in question.dataset);
  }

  read() {
    return this.all.map(answerTo);
  }

  /** @param {QuestionAnswer[]} answers */
  fill(answers) {
    for (const question of this.all) {
      const answer = answers.find((each) => `${each.question}` === question.dataset.question);
      for (const field of question.querySelectorAll("textarea")) field.value = answer?.text ?? "";
      for (const field of question.querySelectorAll("input")) {
        if (field.type === "text") field.value = `${answer?.number ?? ""}`;
        else field.checked = answer?.options.includes(Number(field.value)) ?? false;
      }
    }
  }

  /**
   * Takes the reader to the first answer that the site would refuse, and returns what to tell them.
   * @param {boolean} complete Whether required questions need their answers now.
   */
  askForFault(complete) {
    for (const question of this.all) {
      const { options, text, number } = answerTo(question);
      const blank = !options.length && !text.trim() && (number ?? null) === null;
      const field = numberField(question);
      const mistyped = blank && field?.value.trim();
      if (!mistyped && !(blank && complete && this.required.includes(question))) continue;
      element("input, textarea", question).focus();
      const prompt = element("legend", question).textContent;
      return mistyped ? `Please give ${field?.dataset.range}: ${prompt}` : `Please answer: ${prompt}`;
    }
    return "";
  }
}

/** @param {HTMLElement} question */
const numberField = (question) =>
  [...question.querySelectorAll("input")].find(({ type }) => type === "text");

/** @param {HTMLElement} question @returns {QuestionAnswer} */
function answerTo(question) {
  const chosen = [...question.querySelectorAll("input")].filter((input) => input.checked);
  const field = numberField(question);
  return {
    question: Number(question.dataset.question),
    options: chosen.map((input) => Number(input.value)),
    text: sendable(question.querySelector("textarea")?.value ?? ""),
    ...(field && { number: numberIn(field) }),
  };
}

/**
 * Null unless it holds a number within its limits. It is a text field, since a browser's number
 * field may drop a decimal comma and make 25 of 2,5.
 * @param {HTMLInputElement} field
 */
function numberIn({ value, dataset: { minimum = "-Infinity", maximum = "Infinity" } }) {
  const number = NUMBER.test(value.trim()) ? Number(value.replace(",", ".")) : NaN;
  return number >= Number(minimum) && number <= Number(maximum) ? number : null;
}

/** Pasted text can hold NUL or half a character, for which the rating would be refused. @param {string} text */
export const sendable = (text) => text.replace(/[\0\p{Surrogate}]/gu, "");

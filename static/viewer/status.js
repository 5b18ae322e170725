// What the reading page says about progress and saving.

/** @import { Coverage } from "./coverage.js" */
/** @import { SaveState } from "./outbox.js" */
/** @import { Reading, Sitting } from "./sitting.js" */
/** @import { PendingSubmission } from "./store.js" */
import { element, find, setText } from "./dom.js";
import { namesOf } from "./store.js";

const SAVE_TEXT = {
  saved: "All ratings saved",
  saving: "Saving…",
  offline: "Not saved yet. Kept on this computer; trying again…",
  "signed-out": "Not saved yet. Kept on this computer until you sign in again.",
  blocked: "Not saved",
  preview: "Preview: nothing is stored",
};

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * The badge and the notice change together, so that they cannot contradict each other.
 * @param {SaveState | "preview"} state @param {PendingSubmission[]} unstored
 */
export function showSaveState(state, unstored) {
  const badge = element("#save-state");
  const incomplete = unstored.length && (state === "saved" || state === "blocked");
  badge.dataset.state = incomplete ? "blocked" : state;
  const missing = `${counted(namesOf(unstored).length, "rating")} not stored`;
  setText(badge, incomplete ? missing : SAVE_TEXT[state]);

  const sentences = [...new Set(unstored.map(({ reason }) => reason))].map((reason) => {
    const names = namesOf(unstored.filter((each) => each.reason === reason));
    const answers = names.length > 1 ? "these answers were" : "this answer was";
    return `${names.join(", ")}: ${answers} not stored. ${reason}`;
  });
  element("#notice").hidden = !sentences.length;
  element("#notice button").hidden = state === "blocked";
  setText(element("#notice p"), sentences.join(" "));
}

/** The next case comes so fast that a slip of the finger would go unnoticed. @param {string} text */
export function showLast(text) {
  setText(element("#last"), text);
}

/** @param {string} text */
export function showFeedback(text) {
  setText(element("#feedback"), text);
}

/** @param {Sitting} sitting @param {Reading | null} reading */
export function showProgress(sitting, reading) {
  const { total, practice, sitting: number, sittings } = sitting.state;
  const which = !practice && sittings > 1 ? `Sitting ${number} of ${sittings} · ` : "";
  setText(element("#place"), reading ? `${which}${sitting.name(reading)} of ${total}` : "");
  const bar = find("#progress", HTMLProgressElement);
  Object.assign(bar, { max: total || 1, value: total - sitting.left, hidden: !reading });
  const minutes = reading && sitting.minutesLeft;
  setText(element("#time-left"), minutes ? `about ${minutes} min left` : "");
}

/** @param {Coverage} coverage @param {number} markCount */
export function showCoverage({ outlined, unseen }, markCount) {
  const all = outlined.length;
  const seen = `Seen ${all - unseen.length} of ${counted(all, "outlined slice")}`;
  const marks = markCount ? counted(markCount, "mark") : "";
  setText(element("#coverage"), [all ? seen : "", marks].filter(Boolean).join(" · "));
}

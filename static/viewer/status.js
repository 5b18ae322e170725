// Everything that the reading page says about progress, saving and what comes next.

/** @import { SaveState } from "./outbox.js" */
/** @import { Reading, Sitting, State } from "./sitting.js" */
/** @import { View } from "./view.js" */
import { element, find, setText } from "./dom.js";

const SAVE_TEXT = {
  saved: "All ratings saved",
  saving: "Saving…",
  offline: "Not saved yet. Kept on this computer; trying again…",
  "signed-out": "Not saved yet. Kept on this computer until you sign in again.",
  preview: "Preview: nothing is stored",
};

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {SaveState | "preview"} state */
export function showSaveState(state) {
  const badge = element("#save-state");
  badge.dataset.state = state;
  setText(badge, SAVE_TEXT[state]);
  showSignedOut(state === "signed-out");
}

/** @param {boolean} signedOut */
export function showSignedOut(signedOut) {
  element("#signed-out").hidden = !signedOut;
}

/** For each reason, the cases refused since the notice was dismissed. @type {Map<string, Set<string>>} */
const refusals = new Map();

/** @param {string} name @param {string} reason */
export function showRefusal(name, reason) {
  refusals.set(reason, (refusals.get(reason) ?? new Set()).add(name));
  const sentences = [...refusals].map(([why, names]) => {
    const answers = names.size > 1 ? "these answers were" : "this answer was";
    return `${[...names].join(", ")}: ${answers} not stored. ${why}`;
  });
  element("#notice").hidden = false;
  setText(element("#notice p"), sentences.join(" "));
}

export function dismissRefusals() {
  refusals.clear();
  element("#notice").hidden = true;
}

/** The next case comes so fast that a slip of the finger would go unnoticed. @param {string} text */
export function showLast(text) {
  setText(element("#last"), text);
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

/** @param {View} view @param {import("./planes.js").Plane} plane */
export function showCoverage(view, plane) {
  const all = view.outlined.get(plane)?.length ?? 0;
  const seen = `Seen ${all - view.unseen(plane).length} of ${counted(all, "outlined slice")}`;
  const marks = view.marks.length ? counted(view.marks.length, "mark") : "";
  setText(element("#coverage"), [all ? seen : "", marks].filter(Boolean).join(" · "));
}

/**
 * The screen between sittings.
 * @param {State | null} next Null while the last answers are on their way.
 * @param {State | null} ended What the reader has just finished on this page.
 */
export function showInterval(next, ended) {
  const [title, text] = intervalText(next, ended);
  showText(title, text, next?.status === "open");
}

export function showEndOfPreview() {
  showText("End of the preview", "Nothing was stored. Reload the page to start again.", false);
}

/** @param {string} title @param {string} text @param {boolean} more Whether a sitting can start. */
function showText(title, text, more) {
  setText(element("#interval h2"), title);
  setText(element("#interval p"), text);
  element("#carry-on").hidden = !more;
  showScreen("interval");
  element(more ? "#carry-on" : "#interval h2").focus();
}

/** @param {"interval" | "case"} name */
export function showScreen(name) {
  element("#interval").hidden = name !== "interval";
  element("#case").hidden = name !== "case";
}

/** @param {State | null} next @param {State | null} ended */
function intervalText(next, ended) {
  if (!next) return ["Saving your ratings…", "Keep this page open until they are saved."];
  if (next.status === "closed") {
    return ["This study is not open for reading", "Your saved ratings are kept. Thank you."];
  }
  if (next.status === "finished") {
    return ["You have finished", "All your ratings are saved. Thank you. You can close this page."];
  }
  const title = ended?.practice ? "Practice complete" : "Sitting complete";
  if (next.opens_at) {
    const when = new Date(next.opens_at).toLocaleString(undefined, {
      dateStyle: "full",
      timeStyle: "short",
    });
    return [
      title,
      `Your ratings are saved. The next sitting opens on ${when}. Come back to this page then.`,
    ];
  }
  const cases = counted(next.left, "case");
  if (!ended) return ["Your next sitting is open", `It has ${cases}.`];
  if (ended.practice) return [title, `From here on your ratings count. The sitting has ${cases}.`];
  return [
    title,
    `Your ratings are saved. The next sitting has ${cases}. Take a break, or start it now.`,
  ];
}

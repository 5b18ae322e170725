// What the reading page shows in place of a case, and why there is none.

/** @import { HttpError } from "./network.js" */
/** @import { Reason, State } from "./sitting.js" */
import { element, setText } from "./dom.js";
import { counted } from "./status.js";

/** @type {Record<Reason, string[]>} */
const REASON_TEXT = {
  draft: ["This study has not started", "Come back when the coordinator has launched it."],
  paused: [
    "This study is paused",
    "Your ratings are saved. Come back with the same link, or leave this page open.",
  ],
  closed: ["This study is not open for reading", "It has closed. Thank you for taking part."],
  withdrawn: ["Your access has ended", ""],
  unassigned: [
    "You have no cases yet",
    "No cases have been assigned to you. Ask the study's coordinator.",
  ],
};

/** @param {"case" | "interval" | "signed-out"} name */
export function showScreen(name) {
  for (const id of ["case", "interval", "signed-out"]) element(`#${id}`).hidden = id !== name;
}

/** @param {boolean} saving */
export function showWaiting(saving) {
  if (saving) showText("Saving your ratings…", "Keep this page open until they are saved.");
  else showText("One moment…", "Asking the site what comes next.");
}

/**
 * @param {State} next
 * @param {State | null} ended What the reader has just finished on this page.
 * @param {boolean} allSaved
 */
export function showFollowing(next, ended, allSaved) {
  const [title, text] = next.reason ? REASON_TEXT[next.reason] : intervalText(next, ended);
  const truthful = allSaved ? text : text.replace(/(All your|Your) ratings/, "Your other ratings");
  showText(title, [truthful, next.note].filter(Boolean).join("\n\n"), next.status === "open");
}

export function showEndOfPreview() {
  showText("End of the preview", "Nothing was stored. Reload the page to start again.");
}

/** @param {HttpError} error */
export function showSignedOut({ status, ended, message }) {
  const cause = ended ? "ended" : status === 404 ? "not-found" : "signed-out";
  setText(element("#signed-out [data-cause=ended] p"), ended ? message : "");
  for (const each of ["ended", "not-found", "signed-out"]) {
    element(`#signed-out [data-cause=${each}]`).hidden = each !== cause;
  }
  showScreen("signed-out");
}

/** @param {string} title @param {string} text @param {boolean} more Whether a sitting can start. */
function showText(title, text, more = false) {
  setText(element("#interval h2"), title);
  setText(element("#interval p"), text);
  element("#carry-on").hidden = !more;
  showScreen("interval");
  element(more ? "#carry-on" : "#interval h2").focus();
}

/** @param {State} next @param {State | null} ended */
function intervalText(next, ended) {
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
  if (!ended) return ["Your cases are open", `The sitting has ${cases} left.`];
  if (ended.practice) return [title, `From here on your ratings count. The sitting has ${cases}.`];
  return [
    title,
    `Your ratings are saved. The next sitting has ${cases}. Take a break, or start it now.`,
  ];
}

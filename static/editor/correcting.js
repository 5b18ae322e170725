/** @import { DrawnOutline } from "../viewer/overlays.js" */
/** @import { Scan, Structure } from "../viewer/scan.js" */
/** @import { Reading } from "../viewer/sitting.js" */
/** @import { Correction } from "../viewer/store.js" */
/** @import { View } from "../viewer/view.js" */
/** @import { Viewer } from "../viewer/viewer.js" */
import { ActiveClock } from "../viewer/clock.js";
import { Coverage } from "../viewer/coverage.js";
import { element, setText } from "../viewer/dom.js";
import { Outline } from "../viewer/outline.js";
import { OUTLINE_COLOURS } from "../viewer/overlays.js";
import { DraftStore } from "./drafts.js";
import { Editor } from "./editor.js";
import { EditHistory } from "./history.js";
import { EditableMask } from "./mask.js";

// Looking is part of the work, so its time is kept between edits too.
const KEEP_TIME_MS = 5000;
// As many characters as the server accepts.
const LONGEST_BITS = 2_000_000;
// A second click or key press sooner than this is no answer to a question.
const SECOND_THOUGHT_MS = 700;
const NO_DRAFTS =
  "This browser cannot keep your edits: its storage is blocked or full. Save before you leave this page.";

/**
 * @typedef {{wording: string, mayChange: boolean}} Grade The rating that asked for a correction.
 *
 * @typedef {object} CorrectingHooks
 * @property {(reading: Reading, correction: Correction, structure: string) => void} onCorrected
 * @property {(reading: Reading) => void} onRegrade The reader wants the rating's form back.
 */

/** One correction in front of the reader: its editor, its time, its draft, and when it may leave. */
export class CorrectionController {
  /** @type {Reading | null} */
  reading = null;
  clock = new ActiveClock();
  /** @type {Grade} */
  #grade = { wording: "", mayChange: false };
  #askedAt = Infinity;
  /** Counts changes of reading, so that nothing slow acts on a later one. */
  #turn = 0;
  /** What this reader has saved, to draw beside the next structure. @type {WeakMap<Structure, Outline>} */
  #saved = new WeakMap();

  /** @param {Viewer} viewer @param {string} owner @param {CorrectingHooks} hooks */
  constructor(viewer, owner, hooks) {
    this.viewer = viewer;
    this.hooks = hooks;
    this.drafts = new DraftStore(owner);
    this.editor = new Editor(viewer, {
      onEdit: () => {
        this.#askedAt = Infinity;
        this.#keepDraft();
        this.#followOutline(true);
      },
      onSave: () => this.#save(),
      onRegrade: () => this.reading && hooks.onRegrade(this.reading),
    });
    const { onDraw, outlinesOf } = viewer;
    viewer.onDraw = (shown) => (this.reading ? this.#drawn(shown) : onDraw(shown));
    viewer.outlinesOf = (view, side) => this.#outlines(view, outlinesOf(view, side));
    setInterval(() => document.hasFocus() && this.#keepTime(), KEEP_TIME_MS);
    for (const type of ["blur", "pagehide"]) addEventListener(type, () => this.#keepTime());
    addEventListener("focus", () => this.#catchUp());
  }

  /** Take over what the reader has drawn in another tab, which an edit here would overwrite. */
  async #catchUp() {
    const [turn, { reading }] = [this.#turn, this];
    const stale = reading && (await this.drafts.editedElsewhere(reading.token).catch(() => false));
    if (!stale || turn !== this.#turn || !this.viewer.view) return;
    this.reading = null;
    this.present(reading, this.viewer.view.scan, this.#grade);
  }

  /** @param {Reading} reading @param {Scan} scan @param {Grade} grade */
  async present(reading, scan, grade) {
    const [turn, { viewer, editor }] = [++this.#turn, this];
    editor.close();
    this.#show(true);
    const draft = await this.drafts.load(reading.token).catch(() => null);
    if (turn !== this.#turn) return;
    const structure = scan.structures[reading.structure];
    // The reader stays on the slice, and in the window, where they saw the error.
    if (viewer.view?.scan !== scan) viewer.show(scan, reading.structure);
    else if (viewer.view.structure !== structure) viewer.select(reading.structure);
    const original = structure.sides[0][0] ?? null;
    const mask = new EditableMask(scan.facts.shape, scan.facts.spacing_mm, original);
    editor.open(new EditHistory(mask, draft?.steps, draft?.done), original);
    const last = draft?.steps[draft.done - 1]?.slice;
    const plane = viewer.planes.find(({ name }) => name === last?.plane);
    if (last && plane) viewer.view?.goToSlice(plane, last.index);
    this.#followOutline(false);
    this.reading = reading;
    this.#grade = grade;
    viewer.marking = false;
    this.clock.reset(draft?.seconds ?? 0);
    editor.say(!draft ? NO_DRAFTS : draft.done ? "Your unsaved edits are back." : "");
    setText(element("#editor h2"), `${original ? "Correct" : "Outline"}: ${structure.name}`);
    setText(
      element("#editor-task"),
      original ? `You rated it “${grade.wording}”.` : "Outline it from scratch.",
    );
    editor.controls.button("original").hidden = !original;
    viewer.change();
    if (!document.querySelector("dialog[open]")) viewer.stage.focus();
  }

  clear() {
    this.#turn++;
    this.#keepTime();
    this.reading = null;
    this.#askedAt = Infinity;
    this.editor.close();
    this.#show(false);
  }

  /** @param {string} [token] Without one, all of the reader's. */
  dropDrafts(token) {
    // Storage that is blocked holds nothing to drop.
    this.drafts.remove(token).catch(() => {});
  }

  /** @param {boolean} editing */
  #show(editing) {
    this.editor.controls.root.hidden = !editing;
    document.body.classList.toggle("editing", editing);
  }

  /** @param {boolean} shown */
  #drawn(shown) {
    const { editor } = this;
    if (shown) this.clock.start();
    editor.showState();
    // The rating comes first, so it stands once the work has begun.
    editor.controls.button("regrade").hidden =
      !this.#grade.mayChange || Boolean(editor.history?.steps.length);
  }

  /** @param {View} view @param {DrawnOutline[]} drawn @returns {DrawnOutline[]} */
  #outlines({ scan, structure }, drawn) {
    const { history, original, showsOriginal } = this.editor;
    if (!history) return drawn;
    const { viewer } = this;
    const others = (viewer.style.others ? scan.structures : []).flatMap((each) => {
      const outline = this.#saved.get(each) ?? each.sides[0]?.[0];
      const shown = outline && each !== structure && !viewer.hiddenStructures.has(each.name);
      return shown ? [{ outline, colour: each.colour, dimmed: true }] : [];
    });
    return [
      { outline: history.mask, colour: viewer.sets ? structure.colour : OUTLINE_COLOURS[0] },
      ...(original && showsOriginal ? [{ outline: original, colour: OUTLINE_COLOURS[1] }] : []),
      ...others,
    ];
  }

  /** So that "Next outline" goes by the outline as it is now. @param {boolean} keepSeen */
  #followOutline(keepSeen) {
    const [view, mask] = [this.viewer.view, this.editor.history?.mask];
    if (!view || !mask) return;
    for (const { plane, seen } of Object.values(view.coverage)) {
      view.coverage[plane.name] = new Coverage(plane, [mask]);
      if (keepSeen) view.coverage[plane.name].seen = seen;
    }
  }

  #keepDraft() {
    const { reading, editor } = this;
    if (!reading || !editor.history) return;
    const { steps, done } = editor.history;
    this.drafts
      .save(reading.token, { steps, done, seconds: this.clock.seconds })
      .catch(() => editor.say(NO_DRAFTS));
  }

  #keepTime() {
    if (this.reading)
      this.drafts
        .saveTime(this.reading.token, this.clock.seconds)
        .catch(() => this.editor.say(NO_DRAFTS));
  }

  async #save() {
    const { reading, editor, viewer } = this;
    const { history } = editor;
    if (!reading || !history || !viewer.view || !this.#confirmed(history)) return;
    const [turn, { structure }, { mask }] = [this.#turn, viewer.view, history];
    const [box, areas, packed] = [mask.box, structuredClone(mask.areas), mask.packedBits()];
    const active_seconds = this.clock.seconds;
    // Nothing may be drawn while it is being packed: that would not be saved.
    editor.history = null;
    const bits = await deflatedBase64(packed).finally(
      () => turn === this.#turn && (editor.history = history),
    );
    if (turn !== this.#turn) return;
    if (bits.length > LONGEST_BITS)
      return editor.say("This outline has too many specks to be saved. Remove some.");
    try {
      this.hooks.onCorrected(
        reading,
        { shape: mask.shape, box, bits, active_seconds },
        structure.name,
      );
      this.#saved.set(structure, new Outline({ box, areas }, packed));
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
      editor.say("Too much is waiting to be sent. Save again once the network is back.");
    }
  }

  /** A correction is final, so one that looks unfinished is asked about first. @param {EditHistory} history */
  #confirmed({ mask, done }) {
    if ((done && !mask.empty) || performance.now() - this.#askedAt > SECOND_THOUGHT_MS) return true;
    this.#askedAt = Math.min(this.#askedAt, performance.now());
    this.editor.say(
      `${mask.empty ? "Nothing is outlined" : "You have changed nothing"}. Save again if that is right.`,
    );
    return false;
  }
}

/** @param {Uint8Array<ArrayBuffer>} bytes */
async function deflatedBase64(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new CompressionStream("deflate"));
  const deflated = new Uint8Array(await new Response(stream).arrayBuffer());
  return btoa(Array.from(deflated, (byte) => String.fromCharCode(byte)).join(""));
}

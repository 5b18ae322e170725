/** @import { Editor } from "./editor.js" */
import { clamp, element, elements, find, setPressed, setText } from "../viewer/dom.js";

const BRUSH_STEP = 1.25;
const SPECK_ML = 0.1;

/** The sidebar and keys of templates/reading/editor.html. */
export class EditorControls {
  root = element("#editor");
  size = find("#brush-size", HTMLInputElement);
  range = ["#range-low", "#range-high"].map((selector) => find(selector, HTMLInputElement));
  /** The brush's diameter. */
  brushMm = this.size.valueAsNumber;

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    /** By the `data-action` of their buttons. @type {Record<string, () => unknown>} */
    this.actions = {
      smaller: () => this.#resize(Math.min(this.brushMm / BRUSH_STEP, this.brushMm - 0.5)),
      larger: () => this.#resize(Math.max(this.brushMm * BRUSH_STEP, this.brushMm + 0.5)),
      sample: () => editor.sampleRange(),
      clear: () => editor.clearSlice(),
      holes: () => editor.fillHoles(),
      specks: () => editor.removeIslands(SPECK_ML),
      largest: () => editor.removeIslands(Infinity),
      copy: () => editor.copySlice(),
      paste: () => editor.pasteSlice(),
      gaps: () => editor.fillGaps(),
      between: () => editor.interpolateBetweenEdits(),
      down: () => editor.viewer.view?.step(editor.viewer.active.plane.through, -1),
      up: () => editor.viewer.view?.step(editor.viewer.active.plane.through, 1),
      undo: () => editor.undo(),
      redo: () => editor.redo(),
      original: () => (editor.showsOriginal = !editor.showsOriginal),
      regrade: () => editor.hooks.onRegrade(),
      save: () => editor.hooks.onSave(),
    };
    for (const button of elements("button", this.root)) {
      button.addEventListener("click", () => this.#use(button));
    }
    this.size.addEventListener("change", () =>
      this.#resize(this.size.valueAsNumber || this.brushMm),
    );
    for (const field of this.range) {
      field.addEventListener("change", () =>
        editor.setRange(this.range.map((each) => each.valueAsNumber)),
      );
    }
    // Before the viewer's keys and the form's, which must not see what is meant for the editor.
    addEventListener("keydown", (event) => this.#key(event), { capture: true });
    // Alone, Alt would open the browser's menu.
    addEventListener(
      "keyup",
      (event) => !this.root.hidden && event.key === "Alt" && event.preventDefault(),
    );
  }

  /** @param {HTMLElement} button */
  #use({ dataset: { action = "", editWith } }) {
    const { editor } = this;
    if (editor.busy) return;
    editor.say("");
    if (editWith) editor.chooseTool(editWith);
    else this.actions[action]();
    editor.viewer.change();
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (this.root.hidden || document.querySelector("dialog[open]")) return;
    if (event.target instanceof HTMLInputElement) {
      if (["Enter", "Escape"].includes(event.key)) this.editor.viewer.stage.focus();
      return event.stopPropagation();
    }
    // AltGr, which some keyboards need for brackets, comes as Control and Alt.
    const control = event.metaKey || (event.ctrlKey && !event.altKey);
    // On some keyboards the digits need Shift.
    const key =
      /^Digit\d$/.test(event.code) && !"[]".includes(event.key) ? event.code.slice(-1) : event.key;
    const name =
      `${control ? (event.shiftKey ? "Control+Shift+" : "Control+") : ""}${key}`.toLowerCase();
    const button = elements("[aria-keyshortcuts]", this.root).find((each) =>
      each.getAttribute("aria-keyshortcuts")?.toLowerCase().split(" ").includes(name),
    );
    if (!button) return;
    event.preventDefault();
    event.stopPropagation();
    if (!button.hidden && !(event.repeat && button.dataset.action === "save")) this.#use(button);
  }

  /** @param {number} mm */
  #resize(mm) {
    this.brushMm = clamp(Math.round(2 * mm) / 2, Number(this.size.min), Number(this.size.max));
    this.size.value = `${this.brushMm}`;
    this.editor.viewer.change();
  }

  /**
   * @param {object} state
   * @param {string} state.tool
   * @param {{label: string, bounds: number[]} | null} state.range
   * @param {number[]} state.between The slices between which it can interpolate.
   * @param {Record<string, boolean>} state.possible By action.
   * @param {string} state.volume
   */
  show({ tool, range, between, possible, volume }) {
    for (const button of elements("[data-edit-with]", this.root)) {
      const chosen = button.dataset.editWith === tool;
      setPressed(button, chosen);
      if (chosen) setText(element("#tool-help"), button.title);
    }
    for (const [action, can] of Object.entries(possible)) {
      const button = this.button(action);
      if (button.getAttribute("aria-disabled") !== `${!can}`)
        button.setAttribute("aria-disabled", `${!can}`);
    }
    setPressed(this.button("original"), this.editor.showsOriginal);
    const [first, last] = between.map((index) => index + 1);
    setText(this.button("between"), last ? `Between ${first} and ${last}` : "Between edits");
    setText(element("#volume"), volume);
    if (element("#range").hidden === Boolean(range)) element("#range").hidden = !range;
    if (!range) return;
    setText(element("#range legend"), range.label);
    this.range.forEach((field, at) => {
      if (field !== document.activeElement)
        field.value = `${Number(range.bounds[at].toPrecision(5))}`;
    });
  }

  /** @param {string} action */
  button(action) {
    return element(`[data-action=${action}]`, this.root);
  }
}

/** @import { EditableMask } from "./mask.js" */
import { randomKey } from "../viewer/store.js";

/**
 * @typedef {{plane: string, index: number}} SliceAddress
 *
 * @typedef {object} Step One edit. Flipping its voxels again undoes it.
 * @property {string} id
 * @property {Uint32Array} runs The first id and the length of each run of flipped voxels.
 * @property {SliceAddress | null} slice The one that it was drawn on; null if it spans several.
 */

/** Every edit since the original, for undo and for the draft. */
export class EditHistory {
  /** @param {EditableMask} mask @param {Step[]} steps @param {number} done How many of them to apply. */
  constructor(mask, steps = [], done = 0) {
    this.mask = mask;
    this.steps = steps;
    this.done = done;
    for (const step of steps.slice(0, done)) this.#flip(step);
  }

  /** Make a step of what has been set in the mask, if anything has. @param {SliceAddress | null} slice */
  commit(slice) {
    const ids = Uint32Array.from(this.mask.takeChanges()).sort();
    this.mask.refresh();
    if (!ids.length) return undefined;
    const runs = [];
    for (let at = 0; at < ids.length; at++) {
      if (at && ids[at] === ids[at - 1] + 1) runs[runs.length - 1]++;
      else runs.push(ids[at], 1);
    }
    const step = { id: randomKey(), runs: Uint32Array.from(runs), slice };
    this.steps.splice(this.done++, Infinity, step);
    return step;
  }

  /** Drop what has been set since the last step. */
  rollBack() {
    for (const id of this.mask.takeChanges()) this.mask.flip(id);
    this.mask.refresh();
  }

  undo() {
    return this.done ? this.#flip(this.steps[--this.done]) : undefined;
  }

  redo() {
    return this.done < this.steps.length ? this.#flip(this.steps[this.done++]) : undefined;
  }

  /** The two slices of this plane that were last drawn on, the lower first. @param {string} plane */
  lastTwoSlices(plane) {
    const found = new Set();
    for (let at = this.done - 1; at >= 0 && found.size < 2; at--) {
      const { slice } = this.steps[at];
      if (slice?.plane === plane) found.add(slice.index);
    }
    return [...found].sort((a, b) => a - b);
  }

  /** @param {Step} step */
  #flip(step) {
    const { runs } = step;
    for (let at = 0; at < runs.length; at += 2) {
      for (let id = runs[at]; id < runs[at] + runs[at + 1]; id++) this.mask.flip(id);
    }
    this.mask.refresh();
    return step;
  }
}

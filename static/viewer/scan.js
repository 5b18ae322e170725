/** @import { OutlineFacts } from "./outline.js" */
/** @import { Plane } from "./planes.js" */
import { decodeSlice, inflate, unframe } from "./codec.js";
import { clamp } from "./dom.js";
import { backOff, request } from "./network.js";
import { Outline } from "./outline.js";
import { PLANES } from "./planes.js";

// Each request costs the server an access check, so batches are large. Their slices are used as
// they arrive, and a jump to a slice in no batch gets a small request of its own.
const BATCH_BYTES = 4e6;
const BATCH_SLICES = 32;
const JUMP_SLICES = 5;
// So many of the next structures have their opening slice loaded before the rest of the stack.
const STRUCTURES_AHEAD = 6;
const TIMEOUT_SECONDS = 60;

/**
 * @typedef {object} Image A stored number n stands for `intercept + slope * n`.
 * @property {string} label
 * @property {number} intercept
 * @property {number} slope
 * @property {number[]} window Level and width.
 * @property {boolean} hounsfield
 *
 * @typedef {object} Side What one segmentation's panels show.
 * @property {number[]} outlines
 * @property {number | null} map The layer of its uncertainty map.
 *
 * @typedef {object} Facts
 * @property {{name: string, colour: string, window: number[] | null}[]} structures
 * @property {number} current The structure that `start`, `outlines` and `sides` describe.
 * @property {number[]} shape
 * @property {number[]} spacing_mm
 * @property {number} oblique_degrees
 * @property {boolean} oriented Whether the patient's sides are known.
 * @property {number[]} start The voxel that the viewer opens on.
 * @property {number} slice_bytes What one slice of all layers takes to download, on average.
 * @property {Image[]} images The first layers; maps follow them.
 * @property {OutlineFacts[]} outlines
 * @property {Side[]} sides
 *
 * @typedef {object} Structure
 * @property {string} name
 * @property {string} colour
 * @property {number[] | null} window Its own level and width on a CT.
 * @property {number[]} start The voxel that it opens on.
 * @property {Outline[][]} sides Each side's outlines, the rated one first. No sides until they have loaded.
 */

/**
 * The pixels of one case. One structure and its first slice come in one response, the rest after.
 * Slices are kept as they came, and decoded only for a case that is about to be looked at.
 */
export class Scan {
  /** For each axial slice that is ready to show, its layers. @type {Uint16Array[][]} */
  slices = [];
  arrived = 0;
  /** Why the latest download failed, until one succeeds. @type {unknown} */
  failure = null;
  onChange = () => {};
  /** @type {Map<number, Uint8Array<ArrayBuffer>[]>} */
  #packed = new Map();
  #asked = new Set();
  /** Slices load outwards from this one. */
  #focus = 0;
  #wantsDecoding = false;
  #decoding = false;
  /** @type {{signal?: AbortSignal, onFailure?: (error: unknown) => void}} */
  #caller = {};
  /** @type {Promise<unknown> | undefined} */
  #downloading;
  #jumping = false;
  /** @type {Promise<void> | undefined} */
  #loadingOutlines;

  /** @param {string} url @param {Facts} facts @param {Outline[]} outlines */
  constructor(url, facts, outlines) {
    this.url = url;
    this.facts = facts;
    this.depth = facts.shape[2];
    this.first = this.#focus = facts.start[2];
    /** The structure that the reader is on. */
    this.current = facts.current;
    /** @type {Structure[]} */
    this.structures = facts.structures.map((each) => ({ ...each, start: facts.start, sides: [] }));
    this.structures[facts.current].sides = facts.sides.map((side) =>
      side.outlines.map((at) => outlines[at]),
    );
  }

  /** @param {string} url */
  static async open(url) {
    const { head, outlines, parts } = await fetchOutlines(`${url}opening/`);
    const scan = new Scan(url, head, outlines);
    scan.#packed.set(scan.first, parts);
    scan.#show(scan.first, await scan.#decoded(parts));
    return scan;
  }

  /** Load the outlines of the other structures, once. */
  async loadOutlines() {
    if (this.structures.every(({ sides }) => sides.length)) return;
    await (this.#loadingOutlines ??= this.#fetchOtherOutlines().finally(
      () => (this.#loadingOutlines = undefined),
    ));
  }

  async #fetchOtherOutlines() {
    const { head, outlines } = await fetchOutlines(`${this.url}outlines/`);
    for (const [at, structure] of this.structures.entries()) {
      if (structure.sides.length) continue;
      /** @type {{start: number[], sides: number[][]}} */
      const { start, sides } = head.structures[at];
      structure.start = start;
      structure.sides = sides.map((side) => side.map((each) => outlines[each]));
    }
    this.onChange();
  }

  /** The reader is on this axial slice. @param {number} index */
  focusOn(index) {
    this.#focus = index;
    this.#downloadJump();
  }

  get outlineBytes() {
    const outlines = this.structures.flatMap(({ sides }) => sides.flat());
    return outlines.reduce((sum, { bits }) => sum + bits.length, 0);
  }

  get packedBytes() {
    return this.facts.slice_bytes * this.depth;
  }

  get decodedBytes() {
    const layers = this.slices[this.first];
    return layers.length * layers[0].byteLength * this.depth;
  }

  /**
   * Resolves once every outline and slice is here or the signal aborts, however often the network fails.
   * @param {AbortSignal} [signal] @param {(error: unknown) => void} [onFailure]
   */
  async download(signal, onFailure) {
    this.#caller = { signal, onFailure };
    const outlines = this.#persist(() => this.loadOutlines());
    while (!signal?.aborted && this.#packed.size < this.depth) {
      await (this.#downloading ??= this.#persist(() => this.#downloadNextBatch()).finally(
        () => (this.#downloading = undefined),
      ));
    }
    await outlines;
  }

  startDecoding() {
    this.#wantsDecoding = true;
    this.#decodeArrivals();
  }

  /** Frees the decoded slices, but for the one that the viewer opens on. */
  stopDecoding() {
    this.#wantsDecoding = false;
    const layers = this.slices[this.first];
    [this.slices, this.arrived] = [[], 0];
    this.#show(this.first, layers);
  }

  /** Frees all but the slice that the viewer opens on. */
  forgetSlices() {
    this.stopDecoding();
    for (const index of this.#packed.keys()) if (index !== this.first) this.#packed.delete(index);
  }

  /**
   * Whether enough is here to judge this slice. One that cuts across the axial slices needs all
   * that hold an outline.
   * @param {Plane} plane @param {number} index @param {Outline[]} outlines
   */
  shows(plane, index, outlines) {
    if (plane === PLANES.axial) return index in this.slices;
    return outlines.every(({ box, empty }) => {
      const [start, stop] = empty ? [0, this.depth] : box[2];
      for (let slice = start; slice < stop; slice++) if (!this.slices[slice]) return false;
      return true;
    });
  }

  /** Try until it works, or is no longer wanted. @param {() => Promise<void>} attempt */
  async #persist(attempt) {
    for (let failures = 0; !this.#caller.signal?.aborted; failures++) {
      try {
        return await attempt();
      } catch (error) {
        this.#fail(error);
        await backOff(failures);
      }
    }
  }

  async #downloadNextBatch() {
    const size = clamp(Math.floor(BATCH_BYTES / this.facts.slice_bytes), 1, BATCH_SLICES);
    const batch = this.#mostUrgent(size, (at) => this.#unasked(at));
    // What is left is on its way in a jump's request, which may yet fail.
    await (batch.length ? this.#downloadBatch(batch) : backOff(0));
  }

  /** If this fails, the batches bring the same slices. */
  #downloadJump() {
    if (this.#jumping || !this.#downloading || this.failure || !this.#unasked(this.#focus)) return;
    this.#jumping = true;
    this.#downloadBatch(this.#mostUrgent(JUMP_SLICES, (at) => this.#unasked(at)))
      .finally(() => (this.#jumping = false))
      .then(
        () => this.#downloadJump(),
        (error) => this.#fail(error),
      );
  }

  /** @param {number} index */
  #unasked(index) {
    return !this.#packed.has(index) && !this.#asked.has(index);
  }

  /** @param {number[]} batch */
  async #downloadBatch(batch) {
    for (const index of batch) this.#asked.add(index);
    try {
      const count = this.slices[this.first].length;
      const url = `${this.url}slices/?${batch.map((at) => `at=${at}`).join("&")}`;
      const [waiting, layers] = [[...batch], /** @type {Uint8Array<ArrayBuffer>[]} */ ([])];
      for await (const part of await fetchParts(url)) {
        // The line is needed for another case.
        if (this.#caller.signal?.aborted) return;
        if (layers.push(part) < count) continue;
        const index = waiting.shift();
        if (index === undefined) throw new Error("More slices arrived than were asked for.");
        this.#packed.set(index, layers.splice(0));
        this.failure = null;
        this.#decodeArrivals();
      }
      if (waiting.length) throw new Error("Slices arrived incomplete.");
    } finally {
      for (const index of batch) this.#asked.delete(index);
    }
  }

  /** One slice at a time, so that decoding never holds up a frame. */
  async #decodeArrivals() {
    if (this.#decoding) return;
    this.#decoding = true;
    while (this.#wantsDecoding) {
      const [index] = this.#mostUrgent(1, (at) => this.#packed.has(at) && !this.slices[at]);
      const parts = this.#packed.get(index);
      if (!parts) break;
      try {
        const layers = await this.#decoded(parts);
        if (this.#wantsDecoding) this.#show(index, layers);
      } catch (error) {
        this.#fail(error);
        await backOff(Infinity);
        this.#packed.delete(index);
        this.download(this.#caller.signal, this.#caller.onFailure);
      }
    }
    this.#decoding = false;
  }

  /**
   * The slices around the focus, those on which the next structures open, and then outwards.
   * @param {number} count @param {(index: number) => boolean} wanted
   */
  #mostUrgent(count, wanted) {
    const { structures, current } = this;
    const next = [...structures.slice(current + 1), ...structures.slice(0, current)];
    const found = new Set();
    /** @param {number} index */
    const consider = (index) => {
      if (found.size < count && index >= 0 && index < this.depth && wanted(index)) found.add(index);
    };
    for (let step = 0; step < 2 * this.depth && found.size < count; step++) {
      if (step === JUMP_SLICES) for (const { start } of next.slice(0, STRUCTURES_AHEAD)) consider(start[2]);
      consider(this.#focus + (step % 2 ? (step + 1) / 2 : -step / 2));
    }
    return [...found];
  }

  /** @param {Uint8Array<ArrayBuffer>[]} parts */
  async #decoded(parts) {
    const [columns, rows] = this.facts.shape;
    const layers = await Promise.all(parts.map(decodeSlice));
    if (!layers.length || layers.some((pixels) => pixels.length !== columns * rows)) {
      throw new Error("A slice arrived incomplete.");
    }
    return layers;
  }

  /** @param {number} index @param {Uint16Array[]} layers */
  #show(index, layers) {
    if (!this.slices[index]) this.arrived++;
    this.slices[index] = layers;
    this.onChange();
  }

  /** @param {unknown} error */
  #fail(error) {
    this.failure = error;
    this.#caller.onFailure?.(error);
    this.onChange();
  }
}

/** @param {string} url */
async function fetchParts(url) {
  const response = await request(url, {}, TIMEOUT_SECONDS);
  // A proxy's sign-in page answers 200 too, and its first letters would be read as a length.
  if (response.headers.get("Content-Type")?.startsWith("text/")) throw new Error("No image came.");
  return unframe(response);
}

/** A reply of JSON, the outlines that it describes, and any further parts. @param {string} url */
async function fetchOutlines(url) {
  const parts = [];
  for await (const part of await fetchParts(url)) parts.push(part);
  const head = JSON.parse(new TextDecoder().decode(parts.shift()));
  /** @type {OutlineFacts[]} */
  const facts = head.outlines;
  if (parts.length < facts.length) throw new Error("Outlines arrived incomplete.");
  const bits = await Promise.all(parts.splice(0, facts.length).map(inflate));
  return { head, outlines: facts.map((each, at) => new Outline(each, bits[at])), parts };
}

/** @import { OutlineFacts } from "./outline.js" */
/** @import { Plane } from "./planes.js" */
import { decodeSlice, inflate, unframe } from "./codec.js";
import { clamp } from "./dom.js";
import { backOff, request } from "./network.js";
import { Outline } from "./outline.js";
import { PLANES } from "./planes.js";

// About a tenth of a second at 20 Mbit/s, so a jump to a far slice never queues for long.
const BATCH_BYTES = 256 * 1024;
const BATCH_SLICES = 16;
const PARALLEL_REQUESTS = 2;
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
 * @property {string} structure
 * @property {number[]} shape
 * @property {number[]} spacing_mm
 * @property {number} oblique_degrees
 * @property {boolean} oriented Whether the patient's sides are known.
 * @property {number[]} start The voxel that the viewer opens on.
 * @property {number} slice_bytes What one slice of all layers takes to download, on average.
 * @property {Image[]} images The first layers; maps follow them.
 * @property {OutlineFacts[]} outlines
 * @property {Side[]} sides
 */

/**
 * The pixels of one case. The outlines and the first slice come in one response, the rest after.
 * Slices are kept as they came, and decoded only for a case that is about to be looked at.
 */
export class Scan {
  /** For each axial slice that is ready to show, its layers. @type {Uint16Array[][]} */
  slices = [];
  arrived = 0;
  /** Slices load outwards from this one. */
  focus = 0;
  /** Why the latest download failed, until one succeeds. @type {unknown} */
  failure = null;
  onChange = () => {};
  /** @type {Map<number, Uint8Array<ArrayBuffer>[]>} */
  #packed = new Map();
  #asked = new Set();
  #wantsDecoding = false;
  #decoding = false;
  /** @type {{signal?: AbortSignal, onFailure?: (error: unknown) => void}} */
  #caller = {};
  /** @type {Promise<unknown> | undefined} */
  #downloading;

  /** @param {string} url @param {Facts} facts @param {Outline[]} outlines */
  constructor(url, facts, outlines) {
    this.url = url;
    this.facts = facts;
    this.outlines = outlines;
    this.depth = facts.shape[2];
    this.first = this.focus = facts.start[2];
  }

  /** @param {string} url */
  static async open(url) {
    const [head, ...parts] = await fetchParts(`${url}opening/`);
    /** @type {Facts} */
    const facts = JSON.parse(new TextDecoder().decode(head));
    const bits = await Promise.all(parts.splice(0, facts.outlines.length).map(inflate));
    const outlines = facts.outlines.map((outline, at) => new Outline(outline, bits[at]));
    const scan = new Scan(url, facts, outlines);
    scan.#packed.set(scan.first, parts);
    scan.#show(scan.first, await scan.#decoded(parts));
    return scan;
  }

  get packedBytes() {
    return this.facts.slice_bytes * this.depth;
  }

  get decodedBytes() {
    const layers = this.slices[this.first];
    return layers.length * layers[0].byteLength * this.depth;
  }

  /**
   * Resolves once every slice is here or the signal aborts, however often the network fails.
   * @param {AbortSignal} [signal] @param {(error: unknown) => void} [onFailure]
   */
  async download(signal, onFailure) {
    this.#caller = { signal, onFailure };
    while (!signal?.aborted && this.#packed.size < this.depth) {
      await (this.#downloading ??= Promise.all(
        Array.from({ length: PARALLEL_REQUESTS }, () => this.#downloadBatches()),
      ).finally(() => (this.#downloading = undefined)));
    }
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
   * @param {Plane} plane @param {number} index
   */
  shows(plane, index) {
    if (plane === PLANES.axial) return index in this.slices;
    return this.outlines.every(({ box, empty }) => {
      const [start, stop] = empty ? [0, this.depth] : box[2];
      for (let slice = start; slice < stop; slice++) if (!this.slices[slice]) return false;
      return true;
    });
  }

  async #downloadBatches() {
    const size = clamp(Math.floor(BATCH_BYTES / this.facts.slice_bytes), 1, BATCH_SLICES);
    for (let failures = 0; !this.#caller.signal?.aborted;) {
      const batch = this.#nearest(size, (at) => !this.#packed.has(at) && !this.#asked.has(at));
      if (!batch.length) return;
      try {
        await this.#downloadBatch(batch);
        failures = 0;
      } catch (error) {
        this.#fail(error);
        await backOff(failures++);
      }
    }
  }

  /** @param {number[]} batch */
  async #downloadBatch(batch) {
    for (const index of batch) this.#asked.add(index);
    try {
      const parts = await fetchParts(`${this.url}slices/?${batch.map((at) => `at=${at}`).join("&")}`);
      const layers = this.slices[this.first].length;
      if (parts.length !== layers * batch.length) throw new Error("Slices arrived incomplete.");
      for (const index of batch) this.#packed.set(index, parts.splice(0, layers));
    } finally {
      for (const index of batch) this.#asked.delete(index);
    }
    this.failure = null;
    this.#decodeArrivals();
  }

  /** One slice at a time, so that decoding never holds up a frame. */
  async #decodeArrivals() {
    if (this.#decoding) return;
    this.#decoding = true;
    while (this.#wantsDecoding) {
      const [index] = this.#nearest(1, (at) => this.#packed.has(at) && !this.slices[at]);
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

  /** Slices outwards from the focus. @param {number} count @param {(index: number) => boolean} wanted */
  #nearest(count, wanted) {
    const found = [];
    for (let step = 0; step < 2 * this.depth && found.length < count; step++) {
      const index = this.focus + (step % 2 ? (step + 1) / 2 : -step / 2);
      if (index >= 0 && index < this.depth && wanted(index)) found.push(index);
    }
    return found;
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
  return unframe(await (await request(url, {}, TIMEOUT_SECONDS)).arrayBuffer());
}

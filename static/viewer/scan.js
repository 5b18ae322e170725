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
 * @property {number[]} start The voxel that the viewer opens on.
 * @property {number} slice_bytes What one slice of all layers takes to download, on average.
 * @property {Image[]} images The first layers; maps follow them.
 * @property {OutlineFacts[]} outlines
 * @property {Side[]} sides
 */

/** The pixels of one case. The outlines and the first slice come in one reply, the rest after. */
export class Scan {
  /** For each axial slice that has arrived, its layers. @type {Uint16Array[][]} */
  slices = [];
  arrived = 0;
  /** Slices load outwards from this one. */
  focus = 0;
  /** Why the latest download failed, until one succeeds. @type {unknown} */
  failure = null;
  onChange = () => {};
  #asked = new Set();
  #dropped = false;
  /** @type {Promise<unknown> | undefined} */
  #loading;

  /** @param {string} url @param {Facts} facts @param {Outline[]} outlines */
  constructor(url, facts, outlines) {
    this.url = url;
    this.facts = facts;
    this.outlines = outlines;
    this.depth = facts.shape[2];
  }

  /** @param {string} url */
  static async open(url) {
    const [head, ...parts] = await download(`${url}opening/`);
    /** @type {Facts} */
    const facts = JSON.parse(new TextDecoder().decode(head));
    const [bits, layers] = await Promise.all([
      Promise.all(parts.slice(0, facts.outlines.length).map(inflate)),
      Promise.all(parts.slice(facts.outlines.length).map(decodeSlice)),
    ]);
    const outlines = facts.outlines.map((outline, at) => new Outline(outline, bits[at]));
    const scan = new Scan(url, facts, outlines);
    scan.focus = facts.start[2];
    scan.#asked.add(scan.focus);
    scan.#store(scan.focus, layers);
    return scan;
  }

  /** The memory that all its slices take. */
  get bytes() {
    const layers = this.slices[this.facts.start[2]];
    return layers.length * layers[0].byteLength * this.depth;
  }

  /** Resolves once every slice is here, however often the network fails on the way. */
  loadAll() {
    return (this.#loading ??= Promise.all(Array.from({ length: PARALLEL_REQUESTS }, () => this.#downloadBatches())));
  }

  drop() {
    this.#dropped = true;
    this.onChange = () => {};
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
    for (let failures = 0; !this.#dropped;) {
      const batch = this.#nextBatch();
      if (!batch.length) return;
      try {
        await this.#load(batch);
        failures = 0;
      } catch (error) {
        for (const index of batch) this.#asked.delete(index);
        this.failure = error;
        this.onChange();
        await backOff(failures++);
      }
    }
  }

  #nextBatch() {
    const size = clamp(Math.floor(BATCH_BYTES / this.facts.slice_bytes), 1, BATCH_SLICES);
    const batch = [];
    for (let step = 0; step < 2 * this.depth && batch.length < size; step++) {
      const index = this.focus + (step % 2 ? (step + 1) / 2 : -step / 2);
      if (index < 0 || index >= this.depth || this.#asked.has(index)) continue;
      this.#asked.add(index);
      batch.push(index);
    }
    return batch;
  }

  /** @param {number[]} batch */
  async #load(batch) {
    const parts = await download(`${this.url}slices/?${batch.map((at) => `at=${at}`).join("&")}`);
    const layers = parts.length / batch.length;
    // One slice at a time, so that decoding never holds up a frame.
    for (const index of batch) {
      if (this.#dropped) return;
      this.#store(index, await Promise.all(parts.splice(0, layers).map(decodeSlice)));
    }
  }

  /** @param {number} index @param {Uint16Array[]} layers */
  #store(index, layers) {
    const [columns, rows] = this.facts.shape;
    if (!layers.length || layers.some((pixels) => pixels.length !== columns * rows)) {
      throw new Error("A slice arrived incomplete.");
    }
    if (!this.slices[index]) this.arrived++;
    this.slices[index] = layers;
    this.failure = null;
    this.onChange();
  }
}

/** @param {string} url */
async function download(url) {
  return unframe(await (await request(url, {}, TIMEOUT_SECONDS)).arrayBuffer());
}

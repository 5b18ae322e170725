import { backOff } from "./network.js";
import { Scan } from "./scan.js";

// A virtual desktop may have 2 GB for everything. This is one planning CT ready to show, and two or
// three more as they came over the network. The case on screen is held whatever its size.
const ROOM_BYTES = 300e6;
// The case on screen and the one after it.
const DECODED_CASES = 2;

/**
 * Holds the case on screen and those around it, so that reading goes on without the network.
 * Only in memory: patients' images are never written to the reader's disk.
 */
export class ScanCache {
  /** @type {Map<string, Promise<Scan>>} */
  #scans = new Map();
  /** @type {string[]} */
  #urls = [];
  #loading = new AbortController();

  /** @param {(error: unknown) => void} onFailure Called whenever a download fails. */
  constructor(onFailure) {
    this.onFailure = onFailure;
  }

  /** @param {string} url */
  get(url) {
    let scan = this.#scans.get(url);
    if (!scan) {
      scan = Scan.open(url);
      this.#scans.set(url, scan);
      scan.catch(() => this.#scans.delete(url));
    }
    return scan;
  }

  /** Load these in turn, as far as there is room, and let every other go. @param {string[]} urls */
  keep(urls) {
    if (urls.join() === this.#urls.join()) return;
    this.#urls = urls;
    this.#loading.abort();
    this.#loading = new AbortController();
    for (const [url, scan] of this.#scans) {
      const at = urls.indexOf(url);
      if (at < 0) this.#scans.delete(url);
      if (at < 0 || at >= DECODED_CASES) scan.then((opened) => opened.stopDecoding(), ignore);
    }
    this.#load(urls, this.#loading.signal);
  }

  /** @param {string[]} urls @param {AbortSignal} signal */
  async #load(urls, signal) {
    let room = ROOM_BYTES;
    for (const [at, url] of urls.entries()) {
      const scan = await this.#open(url, signal);
      if (!at) await afterNextFrame();
      if (!scan || signal.aborted) return;
      // The next case's first slice does not wait for the rest of this one.
      if (!at && urls[1]) this.get(urls[1]);
      const decoded = !at || (at < DECODED_CASES && scan.packedBytes + scan.decodedBytes <= room);
      room -= scan.packedBytes + (decoded ? scan.decodedBytes : 0);
      if (at && room < 0) {
        for (const each of urls.slice(at + 1)) this.#scans.delete(each);
        return scan.forgetSlices();
      }
      if (decoded) scan.startDecoding();
      else scan.stopDecoding();
      await scan.download(signal, this.onFailure);
      if (signal.aborted) return;
      room -= scan.outlineBytes;
    }
  }

  /** @param {string} url @param {AbortSignal} signal */
  async #open(url, signal) {
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        return await this.get(url);
      } catch (error) {
        if (!signal.aborted) this.onFailure(error);
        await backOff(failures);
      }
    }
    return null;
  }
}

/** A case's first frame should not wait for the rest of its stack. A hidden tab draws none. */
function afterNextFrame() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 200);
  });
}

// A scan that failed to open holds nothing.
function ignore() {}

import { Scan } from "./scan.js";

// Two ordinary CTs. A larger case waits for its turn before it loads whole.
const ROOM_BYTES = 400e6;

/** Holds the case on screen and the one after it, and lets every other go. */
export class ScanCache {
  /** @type {Map<string, Promise<Scan>>} */
  #scans = new Map();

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

  /** @param {(string | undefined)[]} urls */
  keepOnly(urls) {
    for (const [url, scan] of this.#scans) {
      if (urls.includes(url)) continue;
      this.#scans.delete(url);
      scan.then((opened) => opened.drop(), ignore);
    }
  }

  /**
   * The next case's first slice comes at once, and its others when this case has all of its own.
   * @param {Scan} scan @param {string | undefined} next
   */
  load(scan, next) {
    const upcoming = next ? this.get(next) : null;
    Promise.all([upcoming, scan.loadAll()]).then(([opened]) => {
      if (opened && opened.bytes + scan.bytes <= ROOM_BYTES) opened.loadAll();
    }, ignore);
  }
}

// A failed prefetch is tried again, and reported, when its case comes up.
function ignore() {}

// Unsaved edits, in IndexedDB: it holds more than localStorage, and writes to disk at once. A reader
// may come back after an upgrade of the site, so these names and fields must stay readable.

/** @import { Step } from "./history.js" */
/** @typedef {{steps: Step[], done: number, seconds: number}} Draft */
import { randomKey } from "../viewer/store.js";

const DATABASE = "segpanel.1.corrections";
const STORE = "drafts";
const SUMMARY = "summary";
const TIME = "time";

/**
 * Each step is written once, and a summary lists them. So two tabs on one reading never mix their
 * steps: the summary written last stands, whole.
 */
export class DraftStore {
  /** @type {IDBDatabase | undefined} */
  #database;
  /** The ids of the steps that are on disk or on their way. @type {Set<string>} */
  #written = new Set();

  /** The stamps of the summaries that this page has read or written. @type {Set<string | undefined>} */
  #known = new Set([undefined]);

  /** @param {string} owner */
  constructor(owner) {
    this.owner = owner;
  }

  /** @param {string} token @returns {Promise<Draft>} */
  async load(token) {
    const records = await resultOf((await this.#reading()).getAll(this.#range(token)));
    const byId = new Map(records.map((record) => [record.id, record]));
    this.#written = new Set(byId.keys());
    /** @type {{ids: string[], done: number, stamp?: string}} */
    const { ids = [], done = 0, stamp } = byId.get(SUMMARY) ?? {};
    this.#known.add(stamp);
    return { steps: ids.map((id) => byId.get(id)), done, seconds: byId.get(TIME)?.seconds ?? 0 };
  }

  /** @param {string} token */
  async editedElsewhere(token) {
    const summary = await resultOf((await this.#reading()).get([this.owner, token, SUMMARY]));
    return !this.#known.has(summary?.stamp);
  }

  /** @param {string} token @param {Draft} draft */
  async save(token, { steps, done, seconds }) {
    const fresh = steps.filter(({ id }) => !this.#written.has(id));
    for (const { id } of fresh) this.#written.add(id);
    const summary = { id: SUMMARY, ids: steps.map(({ id }) => id), done, stamp: randomKey() };
    this.#known.add(summary.stamp);
    try {
      await this.#put(token, [...fresh, summary, { id: TIME, seconds }]);
    } catch (error) {
      this.#written.clear();
      throw error;
    }
  }

  /** @param {string} token @param {number} seconds */
  saveTime(token, seconds) {
    return this.#put(token, [{ id: TIME, seconds }]);
  }

  /** @param {string} [token] Without one, all of this reader's drafts go. */
  remove(token) {
    return this.#write((store) => store.delete(this.#range(token)));
  }

  /** @param {string} [token] */
  #range(token) {
    const start = token ? [this.owner, token] : [this.owner];
    // An array sorts after every string.
    return IDBKeyRange.bound(start, [...start, []]);
  }

  async #reading() {
    return (await this.#open()).transaction(STORE).objectStore(STORE);
  }

  /** @param {string} token @param {({id: string} & Record<string, unknown>)[]} records */
  #put(token, records) {
    return this.#write((store) => {
      for (const record of records) store.put(record, [this.owner, token, record.id]);
    });
  }

  /** Begins at once, so that it outlives a page that is closing. @param {(store: IDBObjectStore) => void} change */
  async #write(change) {
    const transaction = (this.#database ?? (await this.#open())).transaction(STORE, "readwrite", {
      durability: "strict",
    });
    change(transaction.objectStore(STORE));
    transaction.commit();
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
  }

  async #open() {
    if (this.#database) return this.#database;
    const opening = indexedDB.open(DATABASE);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    const database = await resultOf(opening);
    database.onclose = () => (this.#database = undefined);
    return (this.#database = database);
  }
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

// Sends a folder or a zip file in pieces, then submits the form with the upload's id.

/** @typedef {{path: string, file: File}} Entry */

const ATTEMPTS = 8;

const zone = /** @type {HTMLElement} */ (document.querySelector(".drop"));
const form = /** @type {HTMLFormElement} */ (zone.closest("form"));
const bar = /** @type {HTMLProgressElement} */ (part("progress"));
const pieceBytes = Number(zone.dataset.pieceBytes);
/** @type {AbortController | null} */
let sending = null;

/** @param {string} selector */
function part(selector) {
  return /** @type {HTMLElement} */ (zone.querySelector(selector));
}

/** @param {string} name */
function field(name) {
  return /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
}

/** @param {number} bytes */
function megabytes(bytes) {
  return (bytes / 2 ** 20).toLocaleString("en", { maximumFractionDigits: bytes < 2 ** 24 ? 1 : 0 });
}

/**
 * A lost connection or a busy server is tried again; a refusal is not.
 * @param {string} method
 * @param {string} url
 * @param {Record<string, string | Blob>} fields
 * @param {AbortSignal} [signal]
 */
async function request(method, url, fields, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  const headers = { "X-CSRFToken": field("csrfmiddlewaretoken")?.value ?? "" };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const response = await fetch(url, { method, body, headers, signal }).catch(() => null);
    signal?.throwIfAborted();
    if (response && response.status < 500) {
      const reply = await response.json().catch(() => ({}));
      if (response.ok) return reply;
      throw new Error(reply.detail ?? `The server refused the upload (${response.status}).`);
    }
    part("[role=status]").textContent = "The connection was lost. Trying again…";
    await new Promise((resolve) => setTimeout(resolve, 250 * 2 ** attempt));
  }
  throw new Error("The server could not be reached. Check the connection, and upload again.");
}

/**
 * A folder travels as a line that lists its files, and then their bytes. A Blob reads nothing
 * until a piece of it is sent.
 * @param {Entry[]} entries
 */
function pack(entries) {
  const [first] = entries;
  if (entries.length === 1 && /\.zip$/i.test(first.path)) {
    return { kind: "zip", name: first.file.name, content: /** @type {Blob} */ (first.file) };
  }
  const top = `${first.path.split("/")[0]}/`;
  const inOne = entries.every(({ path }) => path.startsWith(top));
  const listing = entries.map(({ path, file }) => [inOne ? path.slice(top.length) : path, file.size]);
  const content = new Blob([`${JSON.stringify(listing)}\n`, ...entries.map(({ file }) => file)]);
  const loose = entries.length === 1 ? first.path : `${entries.length} files`;
  return { kind: "folder", name: inOne ? top.slice(0, -1) : loose, content };
}

/**
 * @param {Entry[]} entries
 * @param {AbortSignal} signal
 */
async function send(entries, signal) {
  if (!entries.length) throw new Error("That folder holds no files.");
  const { kind, name, content } = pack(entries);
  const base = zone.dataset.uploads ?? "";
  const described = { kind, name: name.slice(0, 200), size: String(content.size) };
  const { id } = await request("POST", base, described, signal);
  try {
    for (let offset = 0; offset < content.size; offset += pieceBytes) {
      bar.value = offset / content.size;
      part("[role=status]").textContent =
        `Uploading ${name}: ${megabytes(offset)} of ${megabytes(content.size)} MB. Keep this page open.`;
      // Read first, so that a file that has gone is not taken for a lost connection.
      const piece = new Blob([await content.slice(offset, offset + pieceBytes).arrayBuffer()]);
      await request("POST", `${base}${id}/pieces/`, { offset: String(offset), piece }, signal);
    }
  } catch (error) {
    request("DELETE", `${base}${id}/`, {}).catch(() => {}); // else the server removes it later
    throw error;
  }
  bar.value = 1;
  return id;
}

/** @param {Promise<Entry[]> | Entry[]} entries */
async function upload(entries) {
  if (sending) return;
  const { signal } = (sending = new AbortController());
  show(true, "");
  try {
    const id = await send(await entries, signal);
    for (const [name, value] of [["upload", id], ["path", ""]]) {
      const input = field(name);
      if (input) input.value = value;
    }
    sending = null;
    form.submit();
  } catch (error) {
    sending = null;
    show(false, signal.aborted ? "" : /** @type {Error} */ (error).message);
  }
}

/**
 * @param {boolean} busy
 * @param {string} error
 */
function show(busy, error) {
  part(".choose").hidden = busy;
  part(".sending").hidden = !busy;
  part("[role=status]").textContent = "";
  part("[role=alert]").hidden = !error;
  part("[role=alert]").textContent = error;
  bar.value = 0;
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Entry[]>}
 */
async function below(entry) {
  if (entry.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((resolve, reject) => leaf.file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} A hundred or so at a time. */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found.flat();
    found.push(...(await Promise.all(batch.map(below))));
  }
}

for (const input of zone.querySelectorAll("input")) {
  part(`[data-opens=${input.id}]`).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    upload(files.map((file) => ({ path: file.webkitRelativePath || file.name, file })));
  });
}
part(".sending button").addEventListener("click", () => sending?.abort());
zone.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
zone.addEventListener("dragleave", () => zone.classList.remove("over"));
zone.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  const dropped = [...(event.dataTransfer?.items ?? [])].flatMap((i) => i.webkitGetAsEntry() ?? []);
  upload(Promise.all(dropped.map(below)).then((lists) => lists.flat()));
});
addEventListener("beforeunload", (event) => {
  if (sending) event.preventDefault();
});

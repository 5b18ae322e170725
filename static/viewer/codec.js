// Reads what segmentation/stacks.py writes.

/**
 * The parts of a reply, each of which follows its length, as soon as each has arrived.
 * @param {Response} response
 */
export async function* unframe(response) {
  // Of a copy: Chromium often counts an uncached reply as aborted if its own stream is read out.
  const reader = response.clone().body?.getReader();
  if (!reader) return;
  /** @type {Uint8Array} */
  let chunk = new Uint8Array(0);
  /** Null if the reply ends first. @param {number} length */
  const take = async (length) => {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      if (!chunk.length) {
        const { done, value } = await reader.read();
        if (done) return null;
        chunk = value;
      }
      const piece = chunk.subarray(0, length - filled);
      bytes.set(piece, filled);
      filled += piece.length;
      chunk = chunk.subarray(piece.length);
    }
    return bytes;
  };
  try {
    for (let head; (head = await take(4));) {
      const part = await take(new DataView(head.buffer).getUint32(0, true));
      if (!part) throw new Error("A reply was cut short.");
      yield part;
    }
  } finally {
    await Promise.all([reader.cancel(), response.body?.cancel()]);
  }
}

/** @param {Uint8Array<ArrayBuffer>} part */
export async function inflate(part) {
  // Not through a Blob, which would cost a trip to another process for every slice.
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  const [bytes] = await Promise.all([
    new Response(stream.readable).arrayBuffer(),
    writer.write(part),
    writer.close(),
  ]);
  return new Uint8Array(bytes);
}

/** @param {Uint8Array<ArrayBuffer>} part */
export async function decodeSlice(part) {
  const bytes = await inflate(part);
  const count = bytes.length / 2;
  const pixels = new Uint16Array(count);
  for (let at = 0, value = 0; at < count; at++) {
    const zigzag = bytes[at] | (bytes[count + at] << 8);
    value = (value + ((zigzag >>> 1) ^ -(zigzag & 1))) & 0xffff;
    pixels[at] = value;
  }
  return pixels;
}

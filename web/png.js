// Writes a grey PNG, row by row. A canvas would give RGBA, limit the size and, in browsers that
// resist fingerprinting, add noise.

import { crc32 } from "./crc32.js";

const SIGNATURE = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a);
const BYTES_AT_ONCE = 1 << 20;

/**
 * @param {import("./viewport.js").Size} size
 * @param {Iterator<Uint8Array>} rows
 */
export async function greyPng({ width, height }, rows) {
  const header = new DataView(new ArrayBuffer(13));
  header.setUint32(0, width);
  header.setUint32(4, height);
  header.setUint8(8, 8);

  // Each row begins with its filter, which is none.
  const stride = width + 1;
  let left = height;
  const pixels = new ReadableStream({
    pull(stream) {
      const count = Math.min(Math.ceil(BYTES_AT_ONCE / stride), left);
      const block = new Uint8Array(count * stride);
      for (let y = 0; y < count; ++y) block.set(rows.next().value, y * stride + 1);
      stream.enqueue(block);
      left -= count;
      if (left === 0) stream.close();
    },
  });
  // @ts-ignore: TypeScript 4.8 has not heard of it.
  const deflated = new Response(pixels.pipeThrough(new CompressionStream("deflate")));
  return new Blob([
    SIGNATURE,
    chunk("IHDR", header.buffer),
    chunk("IDAT", await deflated.arrayBuffer()),
    chunk("IEND", new ArrayBuffer(0)),
  ]);
}

/**
 * @param {string} type
 * @param {ArrayBuffer} data
 */
function chunk(type, data) {
  const bytes = new Uint8Array(data.byteLength + 12);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, data.byteLength);
  bytes.set(new TextEncoder().encode(type), 4);
  bytes.set(new Uint8Array(data), 8);
  view.setUint32(bytes.length - 4, crc32(bytes.subarray(4, -4)));
  return bytes;
}

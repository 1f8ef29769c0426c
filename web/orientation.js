// EXIF orientation in PNG and WebP files. The server applies it, but browsers disagree on whether
// to, so the page hides it from them and applies it itself. On JPEG files they all agree.

const ORIENTATION_TAG = 0x0112;
const LONG_TYPE = 4;

/**
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} length
 */
export function textAt(bytes, start, length) {
  return String.fromCharCode(...bytes.subarray(start, start + length));
}

/** @param {Uint8Array} bytes */
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/**
 * A file's orientation, from 1 to 8, and the file without it.
 * @param {Uint8Array} bytes
 * @returns {{orientation: number, parts: BlobPart[]}}
 */
export function splitOrientation(bytes) {
  const view = viewOf(bytes);
  if (textAt(bytes, 1, 3) === "PNG") {
    for (let at = 8; at + 12 <= bytes.length; at += 12 + view.getUint32(at)) {
      if (textAt(bytes, at + 4, 4) !== "eXIf") continue;
      const end = at + 8 + view.getUint32(at);
      const parts = [bytes.subarray(0, at), bytes.subarray(end + 4)];
      return { orientation: readOrientation(bytes.subarray(at + 8, end)), parts };
    }
  } else if (textAt(bytes, 8, 4) === "WEBP") {
    for (let at = 12; at + 8 <= bytes.length; ) {
      const end = at + 8 + view.getUint32(at + 4, true);
      if (textAt(bytes, at, 4) === "EXIF") {
        // Renamed, not cut out, because the header holds the file's length.
        const parts = [bytes.subarray(0, at), "JUNK", bytes.subarray(at + 4)];
        return { orientation: readOrientation(bytes.subarray(at + 8, end)), parts };
      }
      at = end + (end % 2);
    }
  }
  return { orientation: 1, parts: [bytes] };
}

/** @param {Uint8Array} exif */
function readOrientation(exif) {
  while (textAt(exif, 0, 6) === "Exif\0\0") exif = exif.subarray(6);
  const view = viewOf(exif);
  const little = textAt(exif, 0, 2) !== "MM";
  if (exif.length < 8 || view.getUint16(2, little) !== 42) return 1;
  const directory = view.getUint32(4, little);
  if (directory + 2 > exif.length) return 1;
  const end = Math.min(directory + 2 + 12 * view.getUint16(directory, little), exif.length);
  for (let entry = directory + 2; entry + 12 <= end; entry += 12) {
    if (view.getUint16(entry, little) !== ORIENTATION_TAG) continue;
    const isLong = view.getUint16(entry + 2, little) === LONG_TYPE;
    const value = isLong ? view.getUint32(entry + 8, little) : view.getUint16(entry + 8, little);
    return value >= 1 && value <= 8 ? value : 1;
  }
  return 1;
}

/** @param {number} orientation */
export const swapsSides = (orientation) => orientation >= 5;

/**
 * The matrix that turns a stored unit square upright.
 * @param {number} orientation
 */
export function uprightMatrix(orientation) {
  return new DOMMatrix(
    [
      [1, 0, 0, 1, 0, 0],
      [-1, 0, 0, 1, 1, 0],
      [-1, 0, 0, -1, 1, 1],
      [1, 0, 0, -1, 0, 1],
      [0, 1, 1, 0, 0, 0],
      [0, 1, -1, 0, 1, 0],
      [0, -1, -1, 0, 1, 1],
      [0, -1, 1, 0, 0, 1],
    ][orientation - 1],
  );
}

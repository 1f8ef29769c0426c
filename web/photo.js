// Reads a file into a picture to show and bytes to send, which agree on every coordinate.

import { splitOrientation, swapsSides, textAt, uprightMatrix } from "./orientation.js";

/** Phones refuse a larger canvas. Masks keep the photo's full size. */
const MOST_SHOWN_PIXELS = 4096 * 4096;
const LONGEST_SHOWN_SIDE = 16384;
/** JPEG, PNG, WebP, TIFF and BMP, which the server reads. */
const SERVER_FORMATS = /^(\xff\xd8\xff|\x89PNG|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM)/s;

/**
 * @typedef {object} Photo
 * @property {string} name
 * @property {number} width Of the upright photo, as is `height`.
 * @property {number} height
 * @property {HTMLCanvasElement} picture Upright, and perhaps smaller.
 * @property {Blob} upload
 */

/**
 * @param {File} file
 * @returns {Promise<Photo | null>} Null if the browser cannot decode it.
 */
export async function readPhoto(file) {
  // A copy, because the file may have changed by the time that the server wants it again.
  const bytes = new Uint8Array(await file.arrayBuffer());
  const { orientation, parts } = splitOrientation(bytes);
  const bitmap = await createImageBitmap(new Blob(parts)).catch(() => null);
  if (!bitmap) return null;
  try {
    const sides = [bitmap.width, bitmap.height];
    const [width, height] = swapsSides(orientation) ? sides.reverse() : sides;
    /** @param {number} scale */
    const paintAt = (scale) => paint(bitmap, orientation, width * scale, height * scale);
    const scale = Math.min(
      1,
      Math.sqrt(MOST_SHOWN_PIXELS / (width * height)),
      LONGEST_SHOWN_SIDE / Math.max(width, height),
    );
    const picture = paintAt(scale);
    const upload = SERVER_FORMATS.test(textAt(bytes, 0, 12))
      ? new Blob([bytes])
      : await convert(scale === 1 ? picture : paintAt(1));
    return { name: file.name, width, height, picture, upload };
  } finally {
    bitmap.close();
  }
}

/**
 * Lays the photo over white, as the server does.
 * @param {ImageBitmap} bitmap
 * @param {number} orientation
 * @param {number} width
 * @param {number} height
 */
function paint(bitmap, orientation, width, height) {
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(Math.floor(width), 1);
  canvas.height = Math.max(Math.floor(height), 1);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The photo is too large for this browser");
  const stretch = new DOMMatrix().scale(canvas.width, canvas.height);
  context.setTransform(stretch.multiply(uprightMatrix(orientation)));
  context.fillStyle = "white";
  context.fillRect(0, 0, 1, 1);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, 1, 1);
  return canvas;
}

/**
 * For what only the browser reads, such as AVIF. A camera's photo would make a huge PNG.
 * @param {HTMLCanvasElement} canvas
 * @returns {Promise<Blob>}
 */
function convert(canvas) {
  const type = canvas.width * canvas.height > 4e6 ? "image/jpeg" : "image/png";
  return new Promise((resolve, reject) => {
    const tooLarge = new Error("The photo is too large for this browser to convert; use a JPEG");
    canvas.toBlob((blob) => (blob ? resolve(blob) : reject(tooLarge)), type, 0.95);
  });
}

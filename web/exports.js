// The files that objects are downloaded as.

import { greyPng } from "./png.js";
import { zip } from "./zip.js";

/** @typedef {import("./photo.js").Photo} Photo */
/** @typedef {{item: import("./scene.js").Item, mask: import("./mask.js").Mask}} Finished */

/**
 * Text that any file system takes as part of a name: under 100 bytes, and with no separators.
 * @param {string} text
 */
function safeName(text) {
  const words = text.match(/[\p{L}\p{M}\p{N}_]+/gu)?.join("-") ?? "";
  return words.slice(0, new TextEncoder().encodeInto(words, new Uint8Array(99)).read);
}

/** @param {Photo} photo */
const stemOf = ({ name }) => safeName(name.replace(/\.[^.]*$/, "")) || "photo";

/**
 * One PNG, or a ZIP of several.
 * @param {Photo} photo
 * @param {Finished[]} objects
 */
export async function masksFile(photo, objects) {
  const files = [];
  for (const { item, mask } of objects) {
    const name = [stemOf(photo), item.id, safeName(item.name)].filter(Boolean).join("-");
    files.push(new File([await greyPng(mask, mask.rows())], `${name}.png`, { type: "image/png" }));
  }
  if (files.length === 1) return files[0];
  return new File([await zip(files)], `${stemOf(photo)}-masks.zip`, { type: "application/zip" });
}

/**
 * A COCO data set of one image. Objects with the same name share a category.
 * @param {Photo} photo
 * @param {Finished[]} objects
 * @param {import("./main.js").ModelInfo} info
 */
export function cocoFile(photo, objects, { model, revision, precision }) {
  const names = objects.map(({ item }) => item.name || "object");
  const categories = [...new Set(names)];
  const annotations = objects.map(({ item, mask }, place) => {
    const [left, top, right, bottom] = mask.box;
    return {
      id: item.id,
      image_id: 1,
      category_id: categories.indexOf(names[place]) + 1,
      segmentation: mask.rle,
      area: mask.area,
      bbox: [left, top, right - left, bottom - top],
      iscrowd: 0,
      score: mask.score,
    };
  });
  const dataset = {
    info: { description: "Segmented with Tapetum", model, revision, precision },
    licenses: [],
    images: [{ id: 1, file_name: photo.name, width: photo.width, height: photo.height }],
    categories: categories.map((name, place) => ({ id: place + 1, name })),
    annotations,
  };
  // pycocotools reads files in the system's encoding, so only ASCII is safe.
  const text = JSON.stringify(dataset).replace(/[^ -~]/g, (unit) => {
    return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
  return new File([text, "\n"], `${stemOf(photo)}-coco.json`, { type: "application/json" });
}

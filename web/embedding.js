// A photo as the server knows it: encoded once, and sent again if the server forgets it.

import { Activity } from "./notices.js";
import { call, ServerError } from "./server.js";

/** @typedef {import("./photo.js").Photo} Photo */
/** @typedef {import("./mask.js").Instance} Instance */
/** @typedef {{prompt: any, instances: Instance[], truncated?: boolean}} Result */

export const BUSY = "The server is busy. Trying again…";
/** Slower answers than this are not worth asking for unbidden. */
const QUICK_MS = 400;

/**
 * @param {Blob} image
 * @param {AbortSignal} signal
 * @returns {Promise<{image_id: string, width: number, height: number}>}
 */
export async function embed(image, signal) {
  const body = new FormData();
  body.append("image", image, "photo");
  const activity = new Activity("Sending the photo…");
  /** @param {number} sent */
  const onUpload = (sent) => {
    const percent = Math.floor(100 * sent);
    activity.say(percent < 100 ? `Sending the photo… ${percent}%` : "Reading the photo…");
  };
  try {
    return await call("embed", { body, signal, onUpload, onBusy: () => activity.say(BUSY) });
  } finally {
    activity.end();
  }
}

export class Embedding {
  /** @type {Promise<string> | null} */
  #imageId = null;
  #upload = new AbortController();
  /** Set once ids prove useless: the cache is too small, or requests reach different replicas. */
  #sendsPhoto = false;
  #onChange;

  isEncoding = false;
  /** Whether a prompt may be expected to be answered at once. */
  isQuick = false;

  /**
   * @param {Photo} photo
   * @param {() => void} onChange Called when encoding starts or ends.
   */
  constructor(photo, onChange) {
    this.photo = photo;
    this.#onChange = onChange;
  }

  /** Has the photo encoded, unless that is done or under way. */
  prepare() {
    this.#imageId ??= this.#encode().catch((error) => {
      this.#imageId = null;
      throw error;
    });
    return this.#imageId;
  }

  /** Spares the server a photo that is no longer on show. */
  cancel() {
    this.#upload.abort();
    this.#upload = new AbortController();
  }

  /**
   * @param {object} prompt
   * @param {{signal: AbortSignal, onBusy?: () => void}} options
   * @returns {Promise<Instance[]>}
   */
  async predict(prompt, options) {
    const { results } = await this.ask("predict", { prompts: [prompt] }, options);
    return results[0].instances;
  }

  /**
   * Sends a request about the photo.
   * @param {string} route
   * @param {object} fields
   * @param {{signal: AbortSignal, onBusy?: () => void}} options
   * @returns {Promise<{results: Result[], warnings?: string[]}>}
   */
  async ask(route, fields, { signal, onBusy }) {
    /** @param {object} image */
    const ask = (image) => {
      const body = { ...image, mask_format: "rle", ...fields };
      return call(route, { body, signal, onBusy });
    };

    for (let attempt = 0; !this.#sendsPhoto; ++attempt) {
      const prepared = this.prepare();
      const imageId = await prepared;
      const start = performance.now();
      try {
        const reply = await ask({ image_id: imageId });
        if (route === "predict") this.isQuick = performance.now() - start < QUICK_MS;
        return reply;
      } catch (error) {
        if (!(error instanceof ServerError)) throw error;
        this.isQuick = false;
        if (error.code !== "image_not_cached") throw error;
        if (attempt > 0) this.#sendsPhoto = true;
        else if (this.#imageId === prepared) this.#imageId = null;
      }
    }
    return ask({ image: await toBase64(this.photo.upload) });
  }

  async #encode() {
    const { photo } = this;
    this.isEncoding = true;
    // Later, once `prepare` has noted that the work is under way.
    queueMicrotask(this.#onChange);
    try {
      const { image_id, width, height } = await embed(photo.upload, this.#upload.signal);
      if (width !== photo.width || height !== photo.height) {
        throw new Error(
          `The server reads this photo as ${width} × ${height}, but the browser as ` +
            `${photo.width} × ${photo.height}. Save it again as a JPEG or PNG`,
        );
      }
      this.isQuick = true;
      return image_id;
    } finally {
      this.isEncoding = false;
      this.#onChange();
    }
  }
}

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function toBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1]);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

// What a click would give, shown where the pointer comes to rest.

import { toJson } from "./answers.js";
import { Mask } from "./mask.js";

const REST_MS = 90;

export class Preview {
  /** @type {Mask | undefined} */
  mask;
  #timer = 0;
  #request = new AbortController();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /**
   * @param {import("./embedding.js").Embedding} embedding
   * @param {import("./viewport.js").Point} pixel
   */
  aim(embedding, pixel) {
    this.#stop();
    const { signal } = this.#request;
    const prompt = toJson({ points: [{ ...pixel, adds: true }], box: null });
    this.#timer = setTimeout(async () => {
      // A preview gives way to a busy server, and leaves errors for a real click to report.
      const options = { signal, onBusy: () => this.clear() };
      const found = embedding.isQuick ? await embedding.predict(prompt, options).catch(() => []) : [];
      if (signal.aborted) return;
      this.mask = found[0] && new Mask(found[0]);
      this.#onChange();
    }, REST_MS);
  }

  clear() {
    this.#stop();
    if (!this.mask) return;
    this.mask = undefined;
    this.#onChange();
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#request.abort();
    this.#request = new AbortController();
  }
}

// What a click would give, shown where the pointer comes to rest.

import { toJson } from "./answers.js";
import { Mask } from "./mask.js";

const REST_MS = 90;

export class Preview {
  #timer = 0;
  #request = new AbortController();
  #show;

  /** @param {(mask?: Mask) => void} show */
  constructor(show) {
    this.#show = show;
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
      if (!embedding.isQuick) return this.#show();
      // A preview gives way to a busy server, and leaves errors for a real click to report.
      const options = { signal, onBusy: () => this.clear() };
      const [best] = await embedding.predict(prompt, options).catch(() => []);
      if (!signal.aborted) this.#show(best && new Mask(best));
    }, REST_MS);
  }

  clear() {
    this.#stop();
    this.#show();
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#request.abort();
    this.#request = new AbortController();
  }
}

// The mask for each prompt. A reply is filed under the prompt that asked for it, so the order in
// which replies come cannot matter, and undoing needs no request.

import { BUSY } from "./embedding.js";
import { Mask } from "./mask.js";
import { Activity, showProblem, wasCancelled } from "./notices.js";

/** @typedef {import("./embedding.js").Embedding} Embedding */
/** @typedef {import("./scene.js").Prompt} Prompt */

export class Answers {
  /** @type {WeakMap<Prompt, Mask>} */
  #masks = new WeakMap();
  /** @type {WeakSet<Prompt>} */
  #failed = new WeakSet();
  /** @type {Map<Prompt, AbortController>} */
  #asked = new Map();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {Prompt} prompt */
  get(prompt) {
    return this.#masks.get(prompt);
  }

  /**
   * @param {Prompt} prompt
   * @param {Mask} mask
   */
  set(prompt, mask) {
    this.#masks.set(prompt, mask);
  }

  /** @param {Prompt} prompt */
  hasFailed(prompt) {
    return this.#failed.has(prompt);
  }

  /** Lets the prompts that failed be asked again. */
  forgive() {
    this.#failed = new WeakSet();
  }

  /**
   * Asks for those of the prompts that have no answer yet, and stops asking for any others.
   * @param {Embedding} embedding
   * @param {Prompt[]} prompts
   */
  want(embedding, prompts) {
    for (const [prompt, request] of this.#asked) {
      if (!prompts.includes(prompt)) request.abort();
    }
    for (const prompt of prompts) {
      if (this.#masks.has(prompt) || this.#failed.has(prompt) || this.#asked.has(prompt)) continue;
      this.#ask(embedding, prompt);
    }
  }

  /**
   * @param {Embedding} embedding
   * @param {Prompt} prompt
   */
  async #ask(embedding, prompt) {
    const request = new AbortController();
    const { signal } = request;
    this.#asked.set(prompt, request);
    const answer = embedding.predict(toJson(prompt), { signal, onBusy: () => activity.say(BUSY) });
    const activity = new Activity("Finding the object…");
    signal.onabort = () => {
      this.#asked.delete(prompt);
      activity.end();
    };
    try {
      const [best] = await answer;
      this.#masks.set(prompt, new Mask(best));
    } catch (error) {
      if (signal.aborted) return;
      if (!wasCancelled(error)) this.#failed.add(prompt);
      showProblem(error, () => {
        this.forgive();
        this.#onChange();
      });
    }
    this.#asked.delete(prompt);
    activity.end();
    this.#onChange();
  }
}

/** @param {Prompt} prompt */
export function toJson({ points, box }) {
  const clicks = {
    points: points.map(({ x, y }) => [x, y]),
    labels: points.map(({ adds }) => Number(adds)),
  };
  return { ...(points.length > 0 && clicks), ...(box && { box }) };
}

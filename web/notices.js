// Says what is going on, and what went wrong.

import { button, element, setText } from "./dom.js";

/** @type {Set<Activity>} */
const activities = new Set();

/** Work in progress. The oldest is shown, because the rest usually wait for it. */
export class Activity {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    activities.add(this);
    showActivity();
  }

  /** @param {string} text */
  say(text) {
    this.text = text;
    showActivity();
  }

  end() {
    activities.delete(this);
    showActivity();
  }
}

function showActivity() {
  const [oldest] = activities;
  setText(element("activity"), oldest?.text ?? "");
}

/**
 * An error's message, with a capital and a full stop.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^./, (letter) => letter.toUpperCase()).replace(/[^.?!]$/, "$&.");
}

/**
 * Work that the page itself called off is no problem.
 * @param {unknown} error
 */
export const wasCancelled = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function showProblem(error, retry) {
  if (wasCancelled(error)) return;
  element("problem").hidden = false;
  setText(element("problem-text"), sentence(error));
  button("retry").hidden = !retry;
  button("retry").onclick = () => {
    clearProblem();
    retry?.();
  };
}

export function clearProblem() {
  element("problem").hidden = true;
  setText(element("problem-text"), "");
}

button("dismiss").onclick = clearProblem;

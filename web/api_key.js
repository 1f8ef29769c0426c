// Asks for the server's key, and remembers it for this tab.

import { element, find, input } from "./dom.js";

/** Servers behind one proxy share their storage, but not their keys. */
const STORAGE_NAME = `key for ${import.meta.url}`;

let key = "";
try {
  key = sessionStorage.getItem(STORAGE_NAME) ?? "";
} catch {
  // Storage is blocked, so the key lasts until the page is left.
}

/** @type {Promise<boolean> | null} */
let question = null;

export const currentKey = () => key;

/**
 * Resolves to whether there is now another key to try. Requests refused together share one dialog.
 * @param {string} refused
 */
export async function replaceKey(refused) {
  if (key !== refused) return true;
  question ??= ask().finally(() => (question = null));
  return question;
}

async function ask() {
  const dialog = find("#key-dialog", HTMLDialogElement);
  element("key-refused").hidden = key === "";
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue === "") return false;

  key = input("key").value.trim();
  input("key").value = "";
  try {
    sessionStorage.setItem(STORAGE_NAME, key);
  } catch {
    // As above.
  }
  return true;
}

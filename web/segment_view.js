// The view for models that segment a photo. It opens photos, and hands them to the editor.

import { button, element, find, fromTemplate, input } from "./dom.js";
import { Editor } from "./editor.js";
import { embed } from "./embedding.js";
import { receiveFiles } from "./files.js";
import { Activity, clearProblem, showProblem } from "./notices.js";
import { readPhoto } from "./photo.js";
import { onKeys } from "./shortcuts.js";

/** @typedef {import("./main.js").ModelInfo} ModelInfo */

/** @param {ModelInfo} info */
export const suits = (info) => Boolean(info.prompt_kinds?.length);

/** @param {ModelInfo} info */
export function open(info) {
  element("actions").replaceChildren(fromTemplate("segment-actions"));
  element("view").replaceChildren(fromTemplate("segment-view"));
  for (const part of document.querySelectorAll("[data-needs]")) {
    const kind = part.getAttribute("data-needs") ?? "";
    part.toggleAttribute("hidden", !info.prompt_kinds?.includes(kind));
  }

  /** @type {Editor | undefined} */
  let editor;
  let opening = new AbortController();
  receiveFiles(input("file"), async (file) => {
    opening.abort();
    opening = new AbortController();
    const { signal } = opening;
    clearProblem();
    try {
      const photo = await photoFrom(file, signal);
      if (signal.aborted) return;
      element("welcome").hidden = true;
      element("workspace").hidden = false;
      if (editor) editor.open(photo);
      else editor = new Editor(info, photo);
    } catch (error) {
      if (!signal.aborted) showProblem(error);
    }
  });

  const choose = () => input("file").click();
  const help = () => find("#controls", HTMLDialogElement).showModal();
  button("open").onclick = button("choose").onclick = choose;
  button("help").onclick = help;
  onKeys({ o: choose, "?": help });
}

/**
 * @param {File} file
 * @param {AbortSignal} signal
 */
async function photoFrom(file, signal) {
  const activity = new Activity("Opening the photo…");
  const photo = await readPhoto(file).finally(() => activity.end());
  if (photo) return photo;
  // If the file is at fault, the server says how.
  const { width, height } = await embed(file, signal).catch((error) => {
    throw new Error(`Cannot open ${file.name}: ${error.message.replace("cannot read image: ", "")}`);
  });
  throw new Error(
    `The server reads ${file.name} (${width} × ${height}), but this browser cannot show it. ` +
      "Save it as a JPEG or PNG to click on it here, or use tapetum segment",
  );
}

// The view for models that label a LiDAR cloud. The server draws; this sends the cloud and settings.

import { button, element, find, fromTemplate, input, setText } from "./dom.js";
import { download, receiveFiles } from "./files.js";
import { Activity, clearProblem, sentence, showProblem } from "./notices.js";
import { call } from "./server.js";

/** @typedef {import("./main.js").ModelInfo} ModelInfo */

/** @param {ModelInfo} info */
export const suits = (info) => "task" in info && info.task === "lidar-segmentation";

export function open() {
  element("view").replaceChildren(fromTemplate("lidar-view"));
  /** @type {File | undefined} */
  let cloud;
  let labelling = new AbortController();

  /** @param {File} file */
  async function label(file) {
    labelling.abort();
    labelling = new AbortController();
    const { signal } = labelling;
    clearProblem();
    const activity = new Activity("Labelling the cloud…");
    try {
      const body = formFor(file, { per_point: "false", render_bev: "true" });
      show(file, await call("predict", { body, signal }));
      cloud = file;
    } catch (error) {
      showProblem(error);
    } finally {
      activity.end();
    }
  }

  receiveFiles(input("file"), label);
  button("choose").onclick = button("another").onclick = () => input("file").click();
  const settings = find("#lidar-settings", HTMLFormElement);
  settings.onchange = () => cloud && settings.reportValidity() && label(cloud);
  settings.onsubmit = (event) => event.preventDefault();
  button("save-result").onclick = () => cloud && saveResult(cloud).catch(showProblem);
}

/**
 * The server never sees a file's name, so what the name says of its layout is spelled out.
 * @param {File} file
 * @param {Record<string, string>} extras
 */
function formFor(file, extras = {}) {
  const form = new FormData();
  form.set("points.data", file);
  const name = file.name.toLowerCase();
  if (/\.(bin|cdr)$/.test(name)) form.set("points.fmt", name.slice(-3));
  if (name.endsWith(".pcd.bin")) form.set("points.fields", "x,y,z,intensity,ring");
  for (const knob of ["score_threshold", "intensity_scale", "min_voxels"]) {
    if (input(knob).value) form.set(knob, String(input(knob).valueAsNumber));
  }
  form.set("pose", JSON.stringify([0, 0, input("sensor_height").valueAsNumber || 0]));
  for (const [key, value] of Object.entries(extras)) form.set(key, value);
  return form;
}

/**
 * @param {File} file
 * @param {any} reply
 */
function show(file, reply) {
  element("welcome").hidden = true;
  element("workspace").hidden = false;
  find("#bev", HTMLImageElement).src = `data:image/png;base64,${reply.bev_png}`;
  const { frame, rejected, warnings } = reply.meta;
  const counts = [`${frame.points.toLocaleString()} points`, `${frame.voxels.toLocaleString()} voxels`];
  if (reply.detections) counts.push(`${reply.detections.length} boxes`);
  setText(element("cloud-name"), file.name);
  setText(element("cloud-facts"), `${counts.join(", ")}; ${Math.round(reply.timing_ms.total)} ms`);
  setText(element("cloud-notes"), [...(rejected ? [rejected] : []), ...warnings].map(inThePagesWords).join(" "));

  const rows = Object.entries(reply.class_counts).map(([name, count]) => {
    const row = fromTemplate("class-row");
    const colour = reply.palette[reply.class_names.indexOf(name)];
    if (colour) find(".swatch", HTMLElement, row).style.background = `rgb(${colour.join(" ")})`;
    setText(find(".class-name", HTMLElement, row), colour ? name : "outside the crop");
    setText(find(".count", HTMLElement, row), Number(count).toLocaleString());
    return row;
  });
  element("classes").replaceChildren(...rows);
}

/**
 * The server names a knob as its API does, and the page by its label.
 * @param {string} note
 */
function inThePagesWords(note) {
  const labelOf = (/** @type {string} */ knob) => `“${input(knob).labels?.[0]?.textContent?.trim()}”`;
  return sentence(note.replace(/min_voxels|intensity_scale/g, labelOf));
}

/** @param {File} file */
async function saveResult(file) {
  const activity = new Activity("Fetching each point's label…");
  const reply = await call("predict", { body: formFor(file) }).finally(() => activity.end());
  download(new File([JSON.stringify(reply)], `${file.name.replace(/\.[^.]*$/, "")}.json`));
}

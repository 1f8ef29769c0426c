// The view for models that find 3D boxes in six cameras. The server draws the pictures.

import { button, element, find, fromTemplate, input, setText } from "./dom.js";
import { download, receiveAllFiles } from "./files.js";
import { Activity, clearProblem, sentence, showProblem } from "./notices.js";
import { formFor, readSamples, shareStream } from "./samples.js";
import { call } from "./server.js";

/**
 * @typedef {import("./samples.js").Sample} Sample
 * @typedef {{class_name: string, score: number, center: number[], velocity: number[]}} Box
 * @typedef {{detections: Box[], pictures: Record<string, string>, meta: any, timing_ms: any}} Reply
 */

/** @param {import("./main.js").ModelInfo} info */
export const suits = (info) => info.task === "surround-3d-detection";

export function open() {
  element("actions").replaceChildren(fromTemplate("surround-actions"));
  element("view").replaceChildren(fromTemplate("surround-view"));

  /** @type {Sample[]} */
  let samples = [];
  /** @type {{name: string, reply: Reply}[]} */
  let frames = [];
  let running = new AbortController();
  // A stream of this tab's own, so that its frames never join another client's history.
  const stream = `page-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;

  /** @param {number} index */
  const show = (index) => {
    input("frame").max = String(frames.length - 1);
    input("frame").value = String(index);
    element("frames").hidden = frames.length < 2;
    showFrame(frames[index].name, frames[index].reply);
  };

  const run = async () => {
    running.abort();
    running = new AbortController();
    const { signal } = running;
    clearProblem();
    const activity = new Activity("");
    /** @type {typeof frames} */
    const done = [];
    try {
      for (const [index, sample] of samples.entries()) {
        activity.say(`Looking round frame ${index + 1} of ${samples.length}…`);
        const starts = !samples.slice(0, index).some((other) => shareStream(other, sample));
        const body = formFor(sample, stream, starts, input("least").valueAsNumber);
        const reply = await call("predict", { body, signal });
        done.push({ name: sample.name, reply });
        frames = done;
        show(index);
      }
    } catch (error) {
      showProblem(error, run);
    } finally {
      activity.end();
    }
  };

  receiveAllFiles(input("file"), async (files) => {
    try {
      samples = await readSamples(files);
    } catch (error) {
      return showProblem(error);
    }
    await run();
  });
  button("open").onclick = button("choose").onclick = () => input("file").click();
  input("frame").oninput = () => show(input("frame").valueAsNumber);
  input("least").oninput = () =>
    setText(element("least-text"), input("least").valueAsNumber.toFixed(2));
  input("least").onchange = run;
  button("save").onclick = () => {
    const { name, reply } = frames[input("frame").valueAsNumber];
    const text = JSON.stringify({ ...reply, pictures: undefined });
    download(new File([text], name.replace(/(\.json)?$/i, ".boxes.json")));
  };
}

/**
 * @param {string} name
 * @param {Reply} reply
 */
function showFrame(name, { detections, pictures, meta, timing_ms }) {
  element("welcome").hidden = true;
  element("surround").hidden = false;
  for (const [key, data] of Object.entries(pictures)) {
    const type = key === "bev" ? "png" : "jpeg";
    find(`img[data-picture="${key}"]`, HTMLImageElement).src = `data:image/${type};base64,${data}`;
  }
  const history = meta.stream.fresh ? "fresh" : "with history";
  setText(element("frame-name"), `${name}: ${history}, ${(timing_ms.total / 1000).toFixed(1)} s`);
  setText(element("frame-notes"), meta.warnings.map(sentence).join(" "));
  element("frame-notes").hidden = meta.warnings.length === 0;
  setText(element("count"), String(detections.length));
  const rows = find("#boxes tbody", HTMLTableSectionElement);
  rows.replaceChildren();
  for (const { class_name, score, center, velocity } of detections) {
    const row = rows.insertRow();
    const distance = Math.hypot(center[0], center[1]).toFixed(1);
    const speed = Math.hypot(...velocity).toFixed(1);
    for (const text of [class_name.replace("_", " "), score.toFixed(2), distance, speed]) {
      setText(row.insertCell(), text);
    }
  }
}

// Joins the stage, the list and the tools to a scene: each change is drawn afresh from it.

import { Answers } from "./answers.js";
import { button, element, input, setText } from "./dom.js";
import { BUSY, Embedding } from "./embedding.js";
import { cocoFile, masksFile } from "./exports.js";
import { download } from "./files.js";
import { History } from "./history.js";
import { Mask } from "./mask.js";
import { Activity, clearProblem, showProblem } from "./notices.js";
import { ObjectList } from "./object_list.js";
import { Overlay } from "./overlay.js";
import { Preview } from "./preview.js";
import * as scenes from "./scene.js";
import { ServerError } from "./server.js";
import { onKeys } from "./shortcuts.js";
import { Stage } from "./stage.js";
import { distance } from "./viewport.js";

/** @typedef {import("./main.js").ModelInfo} ModelInfo */
/** @typedef {import("./overlay.js").Shown} Shown */
/** @typedef {import("./photo.js").Photo} Photo */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./viewport.js").Point} Point */

/** A click within this many screen pixels of a point is a click on it. */
const POINT_RADIUS = 10;
const ZOOM_STEP = 1.5;

export class Editor {
  #info;
  #history;
  #stage;
  #overlay;
  #list;
  #answers = new Answers(() => this.#draw());
  #preview = new Preview((mask) => this.#overlay.drawPreview(mask));
  #search = new AbortController();
  /** @type {Embedding | undefined} The one whose photo is on the stage. */
  #onStage;
  /** @type {Shown[]} */
  #shown = [];
  /** @type {Scene["items"]} What was last downloaded. */
  #saved = [];
  /** Takes the usual hint's place until the next change. */
  #remark = "";

  /**
   * @param {ModelInfo} info
   * @param {Photo} photo
   */
  constructor(info, photo) {
    this.#info = info;
    this.#history = new History(this.#emptyScene(photo));
    this.#stage = new Stage({
      ...(this.#takes("points") && {
        onClick: (pixel, intent) => this.#click(pixel, intent === "chosen" && this.#isAdding),
        onAim: (pixel) => this.#aim(pixel),
      }),
      ...(this.#takes("boxes") && { onBox: (box) => this.#edit(scenes.addBox(this.#scene, box)) }),
      onZoom: (scale) => setText(button("fit"), `${Math.round(100 * scale)}%`),
    });
    this.#overlay = new Overlay(this.#stage);
    this.#list = new ObjectList({
      onSelect: (id) => this.#select(id === this.#scene.selected ? null : id),
      onRename: (id, name) => this.#edit(scenes.changeItem(this.#scene, id, { name })),
      onSave: (id) => this.#save(masksFile, id),
      onDelete: (id) => this.#edit(scenes.deleteItem(this.#scene, id)),
      onHover: (id) => this.#overlay.highlight(id),
      onLeave: () => this.#stage.element.focus(),
    });
    this.#bindTools();
    this.#changed();
  }

  /** @param {Photo} photo */
  open(photo) {
    if (this.#hasUnsavedWork && !confirm("Leave these objects without downloading them?")) return;
    // A name that is being typed belongs to the last photo.
    this.#stage.element.focus();
    // Undo brings back the last photo, but no earlier one: each holds tens of megabytes.
    const { embedding } = this.#scene;
    this.#history.prune((scene) => scene.embedding === embedding);
    this.#edit(this.#emptyScene(photo));
  }

  get #scene() {
    return this.#history.present;
  }

  /** One object is quickly made again, and not worth a question. */
  get #hasUnsavedWork() {
    const { items } = this.#scene;
    return items.length > 1 && items !== this.#saved;
  }

  get #isAdding() {
    return input("adding").checked;
  }

  /** @param {string} kind */
  #takes(kind) {
    return Boolean(this.#info.prompt_kinds?.includes(kind));
  }

  /**
   * @param {Photo} photo
   * @returns {Scene}
   */
  #emptyScene(photo) {
    return { embedding: new Embedding(photo, () => this.#draw()), items: [], selected: null };
  }

  #bindTools() {
    const { viewport, element: stage } = this.#stage;
    /** @param {"undo" | "redo"} direction */
    const travel = (direction) => () => {
      this.#history[direction]();
      this.#changed();
    };
    const [undo, redo] = [travel("undo"), travel("redo")];
    const keep = () => {
      this.#select(null);
      stage.focus();
    };
    const discard = () => {
      const { selected } = this.#scene;
      if (selected !== null) this.#edit(scenes.deleteItem(this.#scene, selected));
    };
    const zoomIn = () => viewport.zoomBy(ZOOM_STEP);
    const zoomOut = () => viewport.zoomBy(1 / ZOOM_STEP);
    const fit = () => viewport.fit();

    const buttons = { undo, redo, keep, fit, "zoom-in": zoomIn, "zoom-out": zoomOut };
    for (const [id, action] of Object.entries(buttons)) button(id).onclick = action;
    button("everything").onclick = () => this.#findEverything();
    button("save-masks").onclick = () => this.#save(masksFile);
    button("save-coco").onclick = () => this.#save(cocoFile);
    onKeys({ "ctrl+z": undo, "ctrl+shift+z": redo, "ctrl+y": redo });
    onKeys({ "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: fit });
    onKeys({ enter: keep, delete: discard, backspace: discard }, stage);

    const threshold = input("threshold");
    threshold.oninput = () => setText(element("confidence"), threshold.valueAsNumber.toFixed(2));
    element("search").onsubmit = (event) => {
      event.preventDefault();
      const phrase = input("phrase").value.trim();
      if (phrase) this.#find(phrase, threshold.valueAsNumber);
    };

    addEventListener("beforeunload", (event) => {
      if (this.#hasUnsavedWork) event.preventDefault();
    });
  }

  /**
   * @param {Point} pixel
   * @param {boolean} adds
   */
  #click(pixel, adds) {
    const scene = this.#scene;
    const item = scenes.selectedIn(scene);
    const reach = POINT_RADIUS / this.#stage.viewport.scale;
    const hit = item?.prompt.points.find((point) => distance(point, pixel) <= reach);
    if (item && hit) this.#edit(scenes.deletePoint(scene, item, hit));
    else if (item || adds) this.#edit(scenes.addPoint(scene, { ...pixel, adds }));
    else this.#changed("There is nothing to remove from yet. Add an object, or choose one above.");
  }

  /** @param {Point | null} pixel */
  #aim(pixel) {
    const { embedding, selected } = this.#scene;
    if (pixel && selected === null && this.#isAdding) this.#preview.aim(embedding, pixel);
    else this.#preview.clear();
  }

  /**
   * Adds an object for each thing that the phrase names.
   * @param {string} phrase
   * @param {number} threshold
   */
  async #find(phrase, threshold) {
    this.#search.abort();
    this.#search = new AbortController();
    const { signal } = this.#search;
    clearProblem();
    const activity = new Activity(`Looking for “${phrase}”…`);
    try {
      const options = { signal, onBusy: () => activity.say(BUSY) };
      const fields = { prompts: [phrase], threshold };
      const { results, warnings } = await this.#scene.embedding.ask("predict", fields, options);
      const [{ instances, truncated }] = results;
      const cut = truncated ? `There are more; these are the best ${instances.length}` : null;
      const caveats = [...(warnings ?? []), ...(cut ? [cut] : [])];
      if (caveats.length > 0) showProblem(new Error(caveats.join(". ")));
      if (instances.length === 0) {
        return this.#changed(`Found no “${phrase}”. Try other words, or a lower confidence.`);
      }
      let scene = this.#scene;
      for (const instance of instances) {
        const mask = new Mask(instance);
        // With its box for a prompt, clicks refine it like any other.
        const prompt = { points: [], box: this.#takes("boxes") ? mask.box : null };
        this.#answers.set(prompt, mask);
        scene = scenes.addItem(scene, prompt, phrase);
      }
      this.#edit({ ...scene, selected: null }, `Found ${instances.length} for “${phrase}”.`);
    } catch (error) {
      if (!signal.aborted) showProblem(error, () => this.#find(phrase, threshold));
    } finally {
      activity.end();
    }
  }

  /** Adds an object for each mask that a grid of clicks finds. */
  async #findEverything() {
    this.#search.abort();
    this.#search = new AbortController();
    const { signal } = this.#search;
    clearProblem();
    const activity = new Activity("Finding everything. This can take a minute…");
    button("everything").disabled = true;
    try {
      const options = { signal, onBusy: () => activity.say(BUSY) };
      const { results } = await this.#scene.embedding.ask("everything", {}, options);
      if (results.length === 0) return this.#changed("Found nothing that stands out. Click on it.");
      let scene = this.#scene;
      for (const { prompt: asked, instances } of results) {
        const mask = new Mask(instances[0]);
        const [x, y] = asked.points[0].map(Math.floor);
        // A click has three masks, so only the box says which of them to refine.
        const prompt = this.#takes("boxes")
          ? { points: [], box: mask.box }
          : { points: [{ x, y, adds: true }], box: null };
        this.#answers.set(prompt, mask);
        scene = scenes.addItem(scene, prompt);
      }
      this.#edit({ ...scene, selected: null }, `Found ${results.length}.`);
    } catch (error) {
      if (!signal.aborted) showProblem(error, () => this.#findEverything());
    } finally {
      button("everything").disabled = false;
      activity.end();
    }
  }

  /**
   * @param {typeof cocoFile | typeof masksFile} write
   * @param {number} [id] The one object to save, if not all.
   */
  async #save(write, id) {
    const { embedding, items } = this.#scene;
    const objects = this.#shown.flatMap(({ item, mask }) => {
      return mask?.area && (id === undefined || id === item.id) ? [{ item, mask }] : [];
    });
    const activity = new Activity("Preparing the download…");
    try {
      download(await write(embedding.photo, objects, this.#info));
      if (id === undefined) this.#saved = items;
    } catch (error) {
      showProblem(error);
    } finally {
      activity.end();
    }
  }

  /** @param {number | null} id */
  #select(id) {
    this.#history.present = { ...this.#scene, selected: id };
    this.#changed();
  }

  /** @param {Scene} scene */
  #edit(scene, remark = "") {
    this.#history.push(scene);
    this.#changed(remark);
  }

  /** Follows whatever the user does, which also gives earlier failures another chance. */
  #changed(remark = "") {
    const { embedding, selected } = this.#scene;
    this.#remark = remark;
    clearProblem();
    this.#answers.forgive();
    this.#preview.clear();
    if (selected === null) input("adding").checked = true;
    if (embedding !== this.#onStage) this.#showPhoto(embedding);
    this.#draw();
  }

  /** @param {Embedding} embedding */
  #showPhoto(embedding) {
    const { photo } = embedding;
    this.#search.abort();
    this.#onStage?.cancel();
    this.#onStage = embedding;
    this.#shown = [];
    this.#stage.show(photo);
    this.#stage.element.focus();
    setText(element("file-name"), photo.name);
    setText(element("file-size"), `${photo.width} × ${photo.height}`);

    const prepare = () => {
      embedding.prepare().catch((error) => {
        showProblem(error, error instanceof ServerError && error.mayPass ? prepare : undefined);
      });
    };
    prepare();
  }

  #draw() {
    const { embedding, items, selected } = this.#scene;
    this.#answers.want(embedding, items.map(({ prompt }) => prompt));
    const earlier = new Map(this.#shown.map(({ item, mask }) => [item.id, mask]));
    this.#shown = items.map((item) => {
      const isSelected = item.id === selected;
      const mask = this.#answers.get(item.prompt);
      if (mask) return { item, isSelected, mask, state: "ready" };
      if (this.#answers.hasFailed(item.prompt)) {
        return { item, isSelected, mask: undefined, state: "failed" };
      }
      return { item, isSelected, mask: earlier.get(item.id), state: "waiting" };
    });

    this.#overlay.draw(this.#shown);
    this.#list.draw(this.#shown, embedding.photo);
    this.#stage.picture.classList.toggle("encoding", embedding.isEncoding);
    setText(element("count"), items.length > 0 ? String(items.length) : "");
    setText(element("hint"), this.#remark || this.#hint());
    button("undo").disabled = !this.#history.canUndo;
    button("redo").disabled = !this.#history.canRedo;
    button("keep").disabled = selected === null;
    const canSave =
      this.#shown.every(({ state }) => state === "ready") &&
      this.#shown.some(({ mask }) => mask?.area);
    button("save-masks").disabled = button("save-coco").disabled = !canSave;
  }

  #hint() {
    const { items, selected } = this.#scene;
    if (!this.#takes("points")) return "Type what to look for.";
    const isTouch = matchMedia("(pointer: coarse)").matches;
    if (selected !== null) {
      return isTouch
        ? "Tap what is missing, or choose Remove and tap what is too much. Then keep it."
        : "Click what is missing, and right-click what is too much. Press Enter to keep it.";
    }
    const target = items.length > 0 ? "the next object" : "an object";
    const orBox = this.#takes("boxes") ? ", or drag a box around it" : "";
    return `${isTouch ? "Tap" : "Click"} ${target}${orBox}.`;
  }
}

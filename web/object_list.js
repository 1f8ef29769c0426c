// The list of objects beside the photo.

import { element, find, fromTemplate, setText } from "./dom.js";
import { colourOf, titleOf } from "./scene.js";

/** @typedef {import("./mask.js").Mask} Mask */
/** @typedef {import("./overlay.js").Shown} Shown */
/** @typedef {import("./photo.js").Photo} Photo */
/**
 * @typedef {object} Listener
 * @property {(id: number) => void} onSelect
 * @property {(id: number, name: string) => void} onRename
 * @property {(id: number) => void} onSave
 * @property {(id: number) => void} onDelete
 * @property {(id: number | null) => void} onHover
 * @property {() => void} onLeave The keyboard has finished with the list.
 */

export class ObjectList {
  /** @type {Map<number, Row>} Rows are kept, so that a reply cannot disturb typing. */
  #rows = new Map();
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
  }

  /**
   * @param {Shown[]} objects
   * @param {Photo} photo
   */
  draw(objects, photo) {
    for (const [id, row] of this.#rows) {
      if (objects.some(({ item }) => item.id === id)) continue;
      this.#rows.delete(id);
      row.element.remove();
    }
    const list = element("objects");
    objects.forEach((object, place) => {
      let row = this.#rows.get(object.item.id);
      if (!row) {
        row = new Row(object.item.id, this.#listener);
        this.#rows.set(object.item.id, row);
        list.insertBefore(row.element, list.children[place] ?? null);
      }
      row.draw(object, photo);
    });
  }
}

class Row {
  element = find("li", HTMLElement, fromTemplate("object-row"));
  #name = find(".name", HTMLInputElement, this.element);
  #thumbnail = find(".thumbnail", HTMLButtonElement, this.element);
  #save = find(".save", HTMLButtonElement, this.element);
  #delete = find(".delete", HTMLButtonElement, this.element);
  /** @type {Shown | undefined} */
  #drawn;

  /**
   * @param {number} id
   * @param {Listener} listener
   */
  constructor(id, listener) {
    this.element.onpointerenter = () => listener.onHover(id);
    this.element.onpointerleave = () => listener.onHover(null);
    this.element.onclick = (event) => {
      const path = event.composedPath();
      if (path.includes(this.#name)) return;
      if (path.includes(this.#save)) return listener.onSave(id);
      if (path.includes(this.#delete)) listener.onDelete(id);
      else listener.onSelect(id);
      listener.onLeave();
    };
    this.#name.onchange = () => listener.onRename(id, this.#name.value.trim());
    this.#name.onkeydown = ({ key, isComposing }) => {
      if (isComposing) return;
      if (key === "Escape") this.#name.value = this.#drawn?.item.name ?? "";
      if (key === "Escape" || key === "Enter") listener.onLeave();
    };
  }

  /**
   * @param {Shown} object
   * @param {Photo} photo
   */
  draw(object, photo) {
    const { item, mask, state, isSelected } = object;
    const drawn = this.#drawn;
    this.#drawn = object;
    this.element.style.setProperty("--colour", colourOf(item));
    this.element.classList.toggle("selected", isSelected);
    this.element.classList.toggle("failed", state === "failed");
    this.element.setAttribute("aria-busy", String(state === "waiting"));

    if (item.name !== drawn?.item.name) this.#name.value = item.name;
    this.#name.placeholder = titleOf({ ...item, name: "" });
    this.#name.setAttribute("aria-label", `Name of object ${item.id}`);
    this.#thumbnail.setAttribute("aria-label", `Refine ${titleOf(item)}`);
    this.#thumbnail.setAttribute("aria-pressed", String(isSelected));
    this.#save.setAttribute("aria-label", `Download the mask of ${titleOf(item)}`);
    this.#save.disabled = state !== "ready" || !mask?.area;
    this.#delete.setAttribute("aria-label", `Delete ${titleOf(item)}`);
    setText(find(".facts", HTMLElement, this.element), factsOf(object));

    if (mask !== drawn?.mask) cutOut(find("canvas", HTMLCanvasElement, this.element), photo, mask);
    if (isSelected && !drawn?.isSelected) this.element.scrollIntoView({ block: "nearest" });
  }
}

/** @param {Shown} object */
function factsOf({ mask, state }) {
  if (state === "failed") return "No answer";
  if (!mask) return "Working…";
  if (mask.area === 0) return "Nothing found";
  return `${mask.area.toLocaleString("en")} px · score ${mask.score.toFixed(2)}`;
}

/**
 * Fills a square canvas with the part of the photo under the mask.
 * @param {HTMLCanvasElement} canvas
 * @param {Photo} photo
 * @param {Mask | undefined} mask
 */
function cutOut(canvas, photo, mask) {
  const context = canvas.getContext("2d");
  const side = canvas.width;
  context?.clearRect(0, 0, side, side);
  if (!context || !mask?.area) return;
  const [left, top, right, bottom] = mask.box;
  const scale = side / Math.max(right - left, bottom - top);
  context.save();
  context.translate(side / 2, side / 2);
  context.scale(scale, scale);
  context.translate(-(left + right) / 2, -(top + bottom) / 2);
  context.clip(new Path2D(mask.outline), "evenodd");
  context.imageSmoothingQuality = "medium";
  context.drawImage(photo.picture, 0, 0, photo.width, photo.height);
  context.restore();
}

// Draws the objects over the photo: masks, names, and the selected one's clicks and box.

import { element, find } from "./dom.js";
import { colourOf } from "./scene.js";

/** @typedef {import("./mask.js").Mask} Mask */
/**
 * An object as it is to be shown.
 * @typedef {object} Shown
 * @property {import("./scene.js").Item} item
 * @property {Mask | undefined} mask An earlier one, until the object is ready.
 * @property {"ready" | "waiting" | "failed"} state
 * @property {boolean} isSelected
 */

export class Overlay {
  /** @type {WeakMap<Mask, SVGPathElement>} */
  #paths = new WeakMap();
  #group = find("#masks", SVGGElement);
  #stage;

  /** @param {import("./stage.js").Stage} stage */
  constructor(stage) {
    this.#stage = stage;
  }

  /** @param {Shown[]} objects */
  draw(objects) {
    const paths = [];
    const marks = [];
    // Small objects lie over large ones, which would hide them.
    const bySize = [...objects].sort((a, b) => (b.mask?.area ?? 0) - (a.mask?.area ?? 0));
    for (const { item, mask, isSelected } of bySize) {
      if (isSelected) marks.push(...this.#promptMarks(item.prompt));
      if (!mask?.area) continue;
      const path = this.#pathOf(mask);
      path.dataset.id = String(item.id);
      path.style.setProperty("--colour", colourOf(item));
      path.classList.toggle("selected", isSelected);
      paths.push(path);
      if (!item.name || isSelected) continue;
      const tag = this.#mark("tag", [mask.anchor.x, mask.anchor.y]);
      tag.style.setProperty("--colour", colourOf(item));
      tag.textContent = item.name;
      marks.unshift(tag);
    }
    this.#group.replaceChildren(...paths);
    element("marks").replaceChildren(...marks);
  }

  /** @param {Mask | undefined} mask */
  drawPreview(mask) {
    find("#preview", SVGPathElement).setAttribute("d", mask?.outline ?? "");
  }

  /** @param {number | null} id */
  highlight(id) {
    for (const path of this.#group.querySelectorAll("path")) {
      path.classList.toggle("highlighted", path.dataset.id === String(id));
    }
  }

  /** @param {Mask} mask */
  #pathOf(mask) {
    let path = this.#paths.get(mask);
    if (!path) {
      path = document.createElementNS("http://www.w3.org/2000/svg", "path");
      path.setAttribute("d", mask.outline);
      this.#paths.set(mask, path);
    }
    path.setAttribute("class", "mask");
    return path;
  }

  /** @param {import("./scene.js").Prompt} prompt */
  #promptMarks({ points, box }) {
    const discs = points.map(({ x, y, adds }) => {
      return this.#mark(adds ? "point sign" : "point sign minus", [x + 0.5, y + 0.5]);
    });
    return box ? [this.#mark("box", box), ...discs] : discs;
  }

  /**
   * @param {string} className
   * @param {number[]} where
   */
  #mark(className, where) {
    const mark = document.createElement("div");
    mark.className = className;
    this.#stage.place(mark, where);
    return mark;
  }
}

// Shows a photo, and reports what is done on it in the photo's own pixels.

import { followKeys } from "./crosshair.js";
import { element, find } from "./dom.js";
import { followPointers } from "./gestures.js";
import { clamp, Viewport } from "./viewport.js";

/** @typedef {import("./viewport.js").Point} Point */
/** @typedef {"chosen" | "remove"} Intent What the tools say, or to remove whatever they say. */
/**
 * @typedef {object} Listener
 * @property {(pixel: Point, intent: Intent) => void} [onClick]
 * @property {(pixel: Point | null) => void} [onAim]
 * @property {(box: number[]) => void} [onBox] Without it, a drag moves the photo.
 * @property {(scale: number) => void} onZoom
 */

/** From this scale on, pixels are shown as squares. */
const MAGNIFIED = 6;

export class Stage {
  element = element("stage");
  picture = element("picture");
  viewport = new Viewport(() => this.#layOut());
  /** @type {number[] | null} The box being drawn. */
  #band = null;
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.takesBoxes = Boolean(listener.onBox);
    this.element.classList.toggle("pointable", Boolean(listener.onClick));
    followPointers(this);
    followKeys(this);
    new ResizeObserver(() => this.#measure()).observe(this.element);
  }

  /** @param {import("./photo.js").Photo} photo */
  show({ picture, width, height }) {
    find("canvas", HTMLCanvasElement, this.picture).replaceWith(picture);
    find("#shapes", SVGElement).setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.viewport.photo = { width, height };
    this.viewport.zoom = 1;
    this.#measure();
    this.element.dispatchEvent(new Event("photochange"));
  }

  /**
   * Pins an element to a place on the photo, or stretches it over a box.
   * @param {HTMLElement} mark
   * @param {number[]} where
   */
  place({ style }, [left, top, right, bottom]) {
    const { width, height } = this.viewport.photo;
    style.left = `${(100 * left) / width}%`;
    style.top = `${(100 * top) / height}%`;
    if (right === undefined) return;
    style.width = `${(100 * (right - left)) / width}%`;
    style.height = `${(100 * (bottom - top)) / height}%`;
  }

  /**
   * @param {Point} place
   * @param {Intent} intent
   */
  click(place, intent) {
    const pixel = this.#pixelAt(place);
    if (pixel) this.#listener.onClick?.(pixel, intent);
  }

  /** @param {Point | null} place */
  aim(place) {
    this.#listener.onAim?.(place && this.#pixelAt(place));
  }

  /**
   * The part of the photo between two corners, or null if there is none.
   * @param {Point} a
   * @param {Point} b
   */
  boxBetween(a, b) {
    const { width, height } = this.viewport.photo;
    const xs = [a.x, b.x].map((x) => Math.round(clamp(x, 0, width)));
    const ys = [a.y, b.y].map((y) => Math.round(clamp(y, 0, height)));
    if (xs[0] === xs[1] || ys[0] === ys[1]) return null;
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  /** @param {number[] | null} box */
  showBand(box) {
    this.#band = box;
    element("band").hidden = !box;
    if (!box) return;
    this.place(element("band"), box);
    this.aim(null);
  }

  finishBand() {
    if (this.#band) this.#listener.onBox?.(this.#band);
    this.showBand(null);
  }

  /** @param {Point} place */
  #pixelAt({ x, y }) {
    const { width, height } = this.viewport.photo;
    if (x < 0 || y < 0 || x >= width || y >= height) return null;
    return { x: Math.floor(x), y: Math.floor(y) };
  }

  #measure() {
    this.viewport.stage = { width: this.element.clientWidth, height: this.element.clientHeight };
    this.viewport.moveBy(0, 0);
  }

  #layOut() {
    const { x, y, scale, photo } = this.viewport;
    Object.assign(this.picture.style, {
      left: `${x}px`,
      top: `${y}px`,
      width: `${photo.width * scale}px`,
      height: `${photo.height * scale}px`,
    });
    this.picture.classList.toggle("magnified", scale >= MAGNIFIED);
    this.#listener.onZoom(scale);
  }
}

// Where the photo lies on the stage, as it is zoomed and moved.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{width: number, height: number}} Size */

/** Screen pixels to one of the photo's, at most. */
const LARGEST_SCALE = 24;

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * @param {Point} a
 * @param {Point} b
 */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Viewport {
  /** The photo's top left corner, on the stage. */
  x = 0;
  y = 0;
  /** How many times larger the photo is than when it just fits. */
  zoom = 1;
  /** @type {Size} */
  stage = { width: 1, height: 1 };
  /** @type {Size} */
  photo = { width: 1, height: 1 };
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  get scale() {
    return this.zoom * this.#fittingScale;
  }

  get centre() {
    return { x: this.stage.width / 2, y: this.stage.height / 2 };
  }

  get #margin() {
    return clamp(Math.min(this.stage.width, this.stage.height) / 36, 8, 24);
  }

  get #fittingScale() {
    /** @param {"width" | "height"} side */
    const along = (side) => Math.max(this.stage[side] - 2 * this.#margin, 1) / this.photo[side];
    return Math.min(along("width"), along("height"));
  }

  /** @param {Point} place On the stage. */
  toPhoto({ x, y }) {
    return { x: (x - this.x) / this.scale, y: (y - this.y) / this.scale };
  }

  /** @param {Point} place On the photo. */
  toStage({ x, y }) {
    return { x: this.x + x * this.scale, y: this.y + y * this.scale };
  }

  /**
   * @param {number} factor
   * @param {Point} about The place on the stage that stays still.
   */
  zoomBy(factor, about = this.centre) {
    const held = this.toPhoto(about);
    this.zoom = clamp(this.zoom * factor, 1, Math.max(LARGEST_SCALE / this.#fittingScale, 1));
    const moved = this.toStage(held);
    this.moveBy(about.x - moved.x, about.y - moved.y);
  }

  fit() {
    this.zoom = 1;
    this.moveBy(0, 0);
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  moveBy(dx, dy) {
    /**
     * @param {number} offset
     * @param {"width" | "height"} side
     */
    const confine = (offset, side) => {
      const spare = this.stage[side] - this.photo[side] * this.scale;
      if (spare >= 2 * this.#margin) return spare / 2;
      return clamp(offset, spare - this.#margin, this.#margin);
    };
    this.x = confine(this.x + dx, "width");
    this.y = confine(this.y + dy, "height");
    this.#onChange();
  }

  /** @param {Point} place On the photo. */
  reveal(place) {
    const { x, y } = this.toStage(place);
    const margin = 2 * this.#margin;
    const { width, height } = this.stage;
    this.moveBy(clamp(x, margin, width - margin) - x, clamp(y, margin, height - margin) - y);
  }
}

// Does from the keyboard what a pointer does on the stage.

import { element } from "./dom.js";
import { clamp } from "./viewport.js";

/** @typedef {import("./viewport.js").Point} Point */

/** In screen pixels. */
const STEP = 20;
/** @type {Record<string, number[] | undefined>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {import("./stage.js").Stage} stage */
export function followKeys(stage) {
  const { viewport } = stage;
  const crosshair = element("crosshair");
  /** @type {Point | null} */
  let place = null;
  /** @type {Point | null} Where a box was begun. */
  let corner = null;

  /** Shows the crosshair, at first in the middle. */
  const moveBy = (dx = 0, dy = 0) => {
    const { x, y } = place ?? viewport.toPhoto(viewport.centre);
    const { width, height } = viewport.photo;
    place = { x: clamp(x + dx, 0, width - 0.5), y: clamp(y + dy, 0, height - 0.5) };
    stage.place(crosshair, [place.x, place.y]);
    crosshair.hidden = false;
    viewport.reveal(place);
    if (corner) stage.showBand(stage.boxBetween(corner, place));
    return place;
  };
  const dropCorner = () => {
    if (corner) stage.showBand(null);
    corner = null;
  };
  const hide = () => {
    dropCorner();
    crosshair.hidden = true;
  };

  stage.element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = DIRECTIONS[event.key];
    const key = event.key.toLowerCase();
    if (direction) {
      const step = Math.max((event.shiftKey ? 1 : STEP) / viewport.scale, 1);
      const aimed = moveBy(step * direction[0], step * direction[1]);
      if (!corner) stage.aim(aimed);
    } else if (event.repeat) {
      return;
    } else if (corner && ["b", " ", "enter"].includes(key)) {
      stage.finishBand();
      corner = null;
    } else if (key === "b" && stage.takesBoxes) {
      corner = moveBy();
    } else if (key === " " || key === "x") {
      stage.click(moveBy(), key === "x" ? "remove" : "chosen");
    } else if (key === "escape" && corner) {
      dropCorner();
    } else {
      return;
    }
    event.preventDefault();
  });
  stage.element.addEventListener("keyup", (event) => event.key === "Tab" && moveBy());
  stage.element.addEventListener("pointerdown", hide);
  stage.element.addEventListener("blur", hide);
  stage.element.addEventListener("photochange", () => {
    hide();
    place = null;
  });
}

// Turns a mouse, pen or fingers on the stage into clicks, boxes, zooming and moving.

import { distance } from "./viewport.js";

/** @typedef {import("./viewport.js").Point} Point */

/** How far, in screen pixels, a pointer may stray and still have clicked. */
const SLACK = { mouse: 5, other: 12 };
/** A second click this soon, on the same spot, is half of a double click. */
const DOUBLE_CLICK_MS = 350;

/**
 * @param {Point} a
 * @param {Point} b
 */
const middle = (a, b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

/** @param {import("./stage.js").Stage} stage */
export function followPointers(stage) {
  const { element, viewport } = stage;
  /** @type {Map<number, Point>} The pointers that are down. */
  const pointers = new Map();
  /** @type {{start: Point, corner: Point, alternate: boolean, dragging: boolean} | null} */
  let press = null;
  let lastClick = { x: 0, y: 0, time: -Infinity };

  /** @param {MouseEvent} event */
  const placeOf = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  const abandon = () => {
    press = null;
    stage.showBand(null);
    element.classList.remove("panning");
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button > 2) return;
    element.setPointerCapture(event.pointerId);
    element.focus({ preventScroll: true });
    const start = placeOf(event);
    pointers.set(event.pointerId, start);
    if (pointers.size > 1) return abandon();
    const { button, altKey, ctrlKey, metaKey, shiftKey } = event;
    const alternate = button !== 0 || altKey || ctrlKey || metaKey || shiftKey;
    press = { start, corner: viewport.toPhoto(start), alternate, dragging: button === 1 };
  });

  element.addEventListener("pointermove", (event) => {
    const place = placeOf(event);
    const before = pointers.get(event.pointerId);
    if (!before) return stage.aim(viewport.toPhoto(place));
    pointers.set(event.pointerId, place);

    const other = [...pointers.values()].find((pointer) => pointer !== place);
    if (other) {
      const [from, to] = [middle(before, other), middle(place, other)];
      viewport.zoomBy(distance(place, other) / Math.max(distance(before, other), 1), from);
      viewport.moveBy(to.x - from.x, to.y - from.y);
    } else if (press) {
      const slack = event.pointerType === "mouse" ? SLACK.mouse : SLACK.other;
      press.dragging ||= distance(place, press.start) > slack;
      if (!press.dragging) return;
      if (stage.takesBoxes && !press.alternate) {
        stage.showBand(stage.boxBetween(press.corner, viewport.toPhoto(place)));
      } else {
        element.classList.add("panning");
        viewport.moveBy(place.x - before.x, place.y - before.y);
      }
    }
  });

  element.addEventListener("pointerup", (event) => {
    pointers.delete(event.pointerId);
    if (press?.dragging) {
      stage.finishBand();
    } else if (press) {
      const isRepeat =
        event.timeStamp - lastClick.time < DOUBLE_CLICK_MS &&
        distance(press.start, lastClick) <= SLACK.mouse;
      lastClick = { ...press.start, time: event.timeStamp };
      if (!isRepeat) stage.click(press.corner, press.alternate ? "remove" : "chosen");
    }
    abandon();
  });

  element.addEventListener("pointercancel", (event) => {
    pointers.delete(event.pointerId);
    abandon();
  });
  element.addEventListener("pointerleave", () => stage.aim(null));
  element.addEventListener("keydown", (event) => event.key === "Escape" && abandon());
  // Otherwise Chromium takes a quick drag for a fling, and spends the next tap on stopping it.
  element.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  element.addEventListener("contextmenu", (event) => event.preventDefault());

  /** @param {WheelEvent} event */
  const zoom = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a trackpad comes as small steps with Ctrl held.
    const step = Math.min(Math.abs(pixels) / (event.ctrlKey ? 100 : 400), 0.4);
    viewport.zoomBy(Math.exp(-Math.sign(pixels) * step), placeOf(event));
  };
  element.addEventListener("wheel", zoom, { passive: false });
}

// The objects marked on a photo, and the edits to them. An edit returns a new scene.

/** @typedef {{x: number, y: number, adds: boolean}} Click */
/** @typedef {{points: Click[], box: number[] | null}} Prompt */
/** @typedef {{id: number, name: string, prompt: Prompt}} Item An object. */
/**
 * @typedef {object} Scene
 * @property {import("./embedding.js").Embedding} embedding
 * @property {Item[]} items
 * @property {number | null} selected The id of the object that clicks refine.
 */

const COLOURS = [
  "#38b6ff", "#b6f23d", "#ff6ec7", "#ffd23f", "#2fe6c0",
  "#b592ff", "#ff914d", "#7be8ff", "#ff7a7a", "#5fe36b",
];

/** @param {Item} item */
export const colourOf = ({ id }) => COLOURS[(id - 1) % COLOURS.length];

/** @param {Item} item */
export const titleOf = ({ id, name }) => name || `Object ${id}`;

/** @param {Scene} scene */
export const selectedIn = ({ items, selected }) => items.find(({ id }) => id === selected);

/**
 * Adds an object, and selects it.
 * @param {Scene} scene
 * @param {Prompt} prompt
 * @returns {Scene}
 */
export function addItem(scene, prompt, name = "") {
  const id = (scene.items.at(-1)?.id ?? 0) + 1;
  return { ...scene, items: [...scene.items, { id, name, prompt }], selected: id };
}

/**
 * @param {Scene} scene
 * @param {number} id
 * @param {Partial<Item>} changes
 * @returns {Scene}
 */
export function changeItem(scene, id, changes) {
  const items = scene.items.map((item) => (item.id === id ? { ...item, ...changes } : item));
  return { ...scene, items };
}

/**
 * @param {Scene} scene
 * @param {number} id
 * @returns {Scene}
 */
export function deleteItem(scene, id) {
  const selected = scene.selected === id ? null : scene.selected;
  return { ...scene, items: scene.items.filter((item) => item.id !== id), selected };
}

/**
 * @param {Scene} scene
 * @param {Click} point
 */
export function addPoint(scene, point) {
  const item = selectedIn(scene);
  if (!item) return addItem(scene, { points: [point], box: null });
  const points = [...item.prompt.points, point];
  return changeItem(scene, item.id, { prompt: { ...item.prompt, points } });
}

/**
 * An object goes with the last thing that points to it.
 * @param {Scene} scene
 * @param {Item} item
 * @param {Click} point
 */
export function deletePoint(scene, { id, prompt }, point) {
  const points = prompt.points.filter((other) => other !== point);
  if (!prompt.box && !points.some(({ adds }) => adds)) return deleteItem(scene, id);
  return changeItem(scene, id, { prompt: { ...prompt, points } });
}

/**
 * A first box round the selected object's clicks refines it. Any other box is a new object.
 * @param {Scene} scene
 * @param {number[]} box
 */
export function addBox(scene, box) {
  const [left, top, right, bottom] = box;
  /** @param {Click} point */
  const agrees = ({ x, y, adds }) => !adds || (x >= left && x < right && y >= top && y < bottom);
  const item = selectedIn(scene);
  if (item && !item.prompt.box && item.prompt.points.every(agrees)) {
    return changeItem(scene, item.id, { prompt: { ...item.prompt, box } });
  }
  return addItem(scene, { points: [], box });
}

// Small helpers for the document.

/**
 * The element that a selector must match.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} id */
export const element = (id) => find(`#${id}`, HTMLElement);
/** @param {string} id */
export const button = (id) => find(`#${id}`, HTMLButtonElement);
/** @param {string} id */
export const input = (id) => find(`#${id}`, HTMLInputElement);

/** @param {string} id */
export function fromTemplate(id) {
  return document.importNode(find(`#${id}`, HTMLTemplateElement).content, true);
}

/**
 * Leaves the same text alone, which a screen reader would otherwise say again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// Keyboard shortcuts.

/**
 * Binds keys, except in a text field or a dialog.
 * @param {Record<string, (() => void) | undefined>} actions By names such as "ctrl+shift+z".
 * @param {HTMLElement} within
 */
export function onKeys(actions, within = document.documentElement) {
  within.addEventListener("keydown", (event) => {
    const { target, key = "", ctrlKey, metaKey, shiftKey, altKey } = event;
    if (event.defaultPrevented || altKey) return;
    if (target instanceof Element && target.closest("input:not([type]), dialog")) return;
    const prefix = ctrlKey || metaKey ? `ctrl+${shiftKey ? "shift+" : ""}` : "";
    const action = actions[prefix + key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

// Files coming into the page, and going out of it.

/**
 * Hands over each file that is chosen, dropped or pasted.
 * @param {HTMLInputElement} chooser
 * @param {(file: File) => void} take
 */
export function receiveFiles(chooser, take) {
  receiveAllFiles(chooser, (files) =>
    take(files.find((file) => file.type.startsWith("image/")) ?? files[0]),
  );
}

/**
 * The same, with all the files that come together.
 * @param {HTMLInputElement} chooser
 * @param {(files: File[]) => void} take
 */
export function receiveAllFiles(chooser, take) {
  chooser.addEventListener("change", () => {
    const files = [...(chooser.files ?? [])];
    // Otherwise the same file could not be chosen twice running.
    chooser.value = "";
    if (files.length > 0) take(files);
  });

  /**
   * @param {Event} event
   * @param {DataTransfer | null} transfer
   */
  const takeFrom = (event, transfer) => {
    const files = [...(transfer?.files ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    take(files);
  };
  document.addEventListener("paste", (event) => takeFrom(event, event.clipboardData));

  // Each child that a drag crosses is entered before the last is left.
  let depth = 0;
  /** @param {number} value */
  const setDepth = (value) => {
    depth = Math.max(value, 0);
    document.body.classList.toggle("dropping", depth > 0);
  };
  /** @param {DragEvent} event */
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragenter", (event) => hasFiles(event) && setDepth(depth + 1));
  document.addEventListener("dragleave", () => setDepth(depth - 1));
  document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    setDepth(0);
    takeFrom(event, event.dataTransfer);
  });
}

/** @param {File} file */
export function download(file) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = file.name;
  link.click();
  // Nothing says when the browser has finished with it.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

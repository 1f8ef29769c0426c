// Sample manifests, joined to the images that were chosen with them.

/**
 * @typedef {object} Sample
 * @property {string} name
 * @property {Record<string, any>} fields The manifest, less its images.
 * @property {{entry: Record<string, any>, file: File}[]} images
 */

/**
 * @param {File[]} files
 * @returns {Promise<Sample[]>} In the order of their timestamps, or else of their names.
 */
export async function readSamples(files) {
  const manifests = files.filter((file) => /\.json$/i.test(file.name));
  if (manifests.length === 0) {
    throw new Error("Choose a sample’s .json file together with its six images");
  }
  const samples = await Promise.all(manifests.map((manifest) => readSample(manifest, files)));
  return samples.sort(
    (a, b) =>
      a.fields.stream?.timestamp_s - b.fields.stream?.timestamp_s ||
      a.name.localeCompare(b.name, "en", { numeric: true }),
  );
}

/**
 * @param {File} manifest
 * @param {File[]} files
 */
async function readSample(manifest, files) {
  const { name } = manifest;
  const { images, ...fields } = (await readJson(manifest)) ?? {};
  if (!images || typeof images !== "object") throw new Error(`${name} has no “images”`);
  const joined = Object.entries(images).map(([key, given]) => {
    /** @type {Record<string, unknown>} */
    const entry = typeof given === "string" ? { path: given } : { ...given };
    const { path, image, data, ...rest } = entry;
    // A browser tells only a file's name, not its folder.
    const wanted = String(path ?? image ?? data).replace(/.*[\\/]/, "");
    const matches = files.filter((file) => file.name === wanted);
    if (matches.length === 0) throw new Error(`${name} needs ${wanted}; choose that file too`);
    if (matches.length > 1) throw new Error(`Several of the files are called ${wanted}`);
    return { entry: Array.isArray(images) ? rest : { camera: key, ...rest }, file: matches[0] };
  });
  if (new Set(joined.map(({ file }) => file)).size < joined.length) {
    throw new Error(`The images of ${name} must have different file names to be opened here`);
  }
  return { name, fields, images: joined };
}

/** @param {File} file */
async function readJson(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    return JSON.parse(new TextDecoder(encoding).decode(bytes));
  } catch (error) {
    throw new Error(`${file.name} is not JSON: ${error instanceof Error ? error.message : error}`);
  }
}

/** @param {Sample} sample */
const streamOf = ({ fields }) => (fields.stream ? String(fields.stream.id ?? "default") : null);

/**
 * @param {Sample} one
 * @param {Sample} other
 */
export const shareStream = (one, other) => streamOf(one) === streamOf(other);

/**
 * @param {Sample} sample
 * @param {string} stream Goes before the sample's own id.
 * @param {boolean} starts Whether to begin a fresh history.
 * @param {number} threshold
 */
export function formFor(sample, stream, starts, threshold) {
  const { fields, images } = sample;
  /** @type {Record<string, any>} */
  const request = { ...fields, score_threshold: threshold, return_pictures: true };
  if (fields.stream) {
    const id = `${stream}-${streamOf(sample)}`;
    request.stream = { ...fields.stream, id, reset: starts || fields.stream.reset };
  }
  const form = new FormData();
  /** @type {(name: string, value: unknown) => void} */
  const add = (name, value) => {
    if (value !== null) form.append(name, typeof value === "string" ? value : JSON.stringify(value));
  };
  for (const [name, value] of Object.entries(request)) add(name, value);
  for (const [index, { entry, file }] of images.entries()) {
    for (const [name, value] of Object.entries(entry)) add(`images.${index}.${name}`, value);
    form.append(`images.${index}.data`, file);
  }
  return form;
}

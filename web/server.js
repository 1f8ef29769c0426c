// Calls the server: sends the key, waits while it is busy, and turns refusals into errors.

import { currentKey, replaceKey } from "./api_key.js";

const ROOT = new URL("..", import.meta.url);
const MOST_RETRIES = 120;
const LONGEST_WAIT_SECONDS = 30;

export class ServerError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no reply.
   * @param {string} code
   */
  constructor(message, status, code = "") {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** Whether the same request might succeed later. */
  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

/**
 * @typedef {object} CallOptions
 * @property {FormData | object} [body] Makes it a POST, of a form or of JSON.
 * @property {AbortSignal} [signal]
 * @property {(fraction: number) => void} [onUpload]
 * @property {() => void} [onBusy]
 */

/**
 * @param {string} route Relative to the server's root.
 * @param {CallOptions} options
 * @returns {Promise<any>}
 */
export async function call(route, options = {}) {
  for (let retries = 0; ; ) {
    const key = currentKey();
    const reply = await exchange(route, key, options);
    if (reply.status === 200 && reply.response) return reply.response;
    if (reply.status === 401 && (await replaceKey(key))) continue;
    if (reply.status !== 503 || retries++ === MOST_RETRIES) throw errorOf(reply);
    options.onBusy?.();
    await pause(secondsToWait(reply), options.signal);
  }
}

/**
 * @param {number} seconds
 * @param {AbortSignal} [signal] Ends it early.
 */
export function pause(seconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, 1000 * seconds);
    signal?.addEventListener("abort", resolve, { once: true });
  });
}

/**
 * Not `fetch`, which cannot tell how much of a photo has been sent.
 * @param {string} route
 * @param {string} key
 * @param {CallOptions} options
 * @returns {Promise<XMLHttpRequest>}
 */
function exchange(route, key, { body, signal, onUpload }) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(signal.reason);
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    signal?.addEventListener("abort", abort);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      if (signal?.aborted) reject(signal.reason);
      else resolve(request);
    };
    if (onUpload) request.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);

    request.open(body ? "POST" : "GET", new URL(route, ROOT));
    request.responseType = "json";
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (!body || body instanceof FormData) return request.send(body);
    request.setRequestHeader("Content-Type", "application/json");
    request.send(JSON.stringify(body));
  });
}

/** @param {XMLHttpRequest} reply */
function secondsToWait(reply) {
  const header = reply.getResponseHeader("Retry-After") ?? "";
  const seconds = /^\d+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return Math.min(seconds >= 1 ? seconds : 1, LONGEST_WAIT_SECONDS);
}

/** @param {XMLHttpRequest} reply */
function errorOf({ status, response }) {
  const { message, code } = response?.error ?? {};
  if (typeof message === "string") return new ServerError(message, status, code);
  // No reply, or a proxy's.
  if (status === 0) return new ServerError("The server cannot be reached", status);
  if (status === 413) return new ServerError("The file is larger than the server takes", status);
  return new ServerError(`The server gave an unexpected reply, with status ${status}`, status);
}

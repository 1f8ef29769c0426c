// Waits for the server, and opens the view that suits its model.

import { element, find, setText } from "./dom.js";
import * as lidarView from "./lidar_view.js";
import { sentence } from "./notices.js";
import * as segmentView from "./segment_view.js";
import { call, pause, ServerError } from "./server.js";
import * as surroundView from "./surround_view.js";

/**
 * @typedef {object} ModelInfo
 * @property {string} model
 * @property {string | null} revision
 * @property {string} precision
 * @property {string} task
 * @property {string[]} [prompt_kinds]
 */

/** @type {{suits(info: ModelInfo): boolean, open(info: ModelInfo): void}[]} */
const VIEWS = [lidarView, segmentView, surroundView];

/**
 * @param {string} text
 * @param {boolean} waiting
 */
function splash(text, waiting) {
  find(".splash", HTMLElement).classList.toggle("waiting", waiting);
  setText(element("splash-text"), text);
}

/** @returns {Promise<ModelInfo>} */
async function waitForModel() {
  const onBusy = () => splash("The server is loading its model…", true);
  for (;;) {
    try {
      return await call("info", { onBusy });
    } catch (error) {
      if (!(error instanceof ServerError && error.mayPass)) throw error;
      if (error.status !== 503) splash("Waiting for the server…", true);
      await pause(1);
    }
  }
}

async function start() {
  const info = await waitForModel();
  setText(element("model-name"), info.model);
  setText(element("precision"), info.precision);
  element("model").title = info.revision ? `${info.model} at ${info.revision}` : info.model;
  element("model").hidden = false;

  const view = VIEWS.find((candidate) => candidate.suits(info));
  if (view) view.open(info);
  else splash("This page has no view for this model. Its API is described in openapi.json.", false);
}

start().catch((error) => splash(`${sentence(error)} Reload the page to try again.`, false));

// The server's models, and the one that is chosen.

import { listModels } from "./api.js";
import { byId, element } from "./dom.js";

const picker = byId("model");
let models = [];
let lastNamed = null;

export const chosenModel = () => picker.value;

export const readyModels = () => models.filter((model) => model.ready);

export function chooseModel(id) {
  picker.value = id;
  picker.dispatchEvent(new Event("change"));
}

// The next load asks the server again.
export function forgetModels() {
  models = [];
}

export async function loadModels(signal) {
  if (models.length) return;
  models = await listModels(signal);
  const chosen = models.find(({ id }) => id === picker.value) ?? readyModels()[0] ?? models[0];
  const groups = [
    group("Ready", readyModels()),
    group("Without files", models.filter((model) => !model.ready)),
  ];
  picker.replaceChildren(...groups.filter((each) => each.children.length));
  picker.value = chosen.id;
  picker.disabled = false;
}

// A body's own model is chosen when it first appears. After that the picker has the last word.
export function followBody({ model: named }) {
  if (named === lastNamed) return;
  lastNamed = named;
  const match = typeof named === "string" && models.find(({ id }) => id.toLowerCase() === named.toLowerCase());
  if (match) picker.value = match.id;
}

const group = (label, members) =>
  element("optgroup", { label }, ...members.map(({ id }) => new Option(id, id)));

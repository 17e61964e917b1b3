// The server's models, and the one that each request is counted on.

import { listModels } from "./api.js";
import { byId, element } from "./dom.js";
import { recall, remember } from "./storage.js";

const picker = byId("model");
let models = [];
let standing = recall("model"); // For a request that names no model of this server.
let isPicked = false; // Since this input came. The picker then has the last word.
let followed = "";

export const readyModels = () => models.filter((model) => model.ready);

export const modelOf = (request) => (!isPicked && request.resolved) || standing;

export function showModelOf(request) {
  picker.value = modelOf(request);
  remember("model", picker.value);
  return picker.value;
}

export function describeModelOf(request) {
  const { named, resolved } = request;
  if (!named || resolved === modelOf(request)) return "";
  const why = resolved ? "but you picked another" : "which this server does not know";
  return `The request names “${named}”, ${why}. It is counted on ${modelOf(request)}.`;
}

// A new input, or a new name in it, has its own models again.
export function followInput(origin, requests) {
  const names = [origin, ...new Set(requests.map(({ resolved }) => resolved))].join("\n");
  if (names === followed) return;
  followed = names;
  standing = picker.value;
  isPicked = false;
}

export function chooseModel(id) {
  picker.value = id;
  picker.dispatchEvent(new Event("change"));
}

export function setUpModelPicker(onChange) {
  picker.addEventListener("change", () => {
    standing = picker.value;
    isPicked = true;
    remember("model", standing);
    onChange();
  });
}

// The next load asks the server again.
export function forgetModels() {
  models = [];
}

export async function loadModels(signal) {
  if (models.length) return;
  models = await listModels(signal);
  standing = (models.find(({ id }) => id === standing) ?? readyModels()[0] ?? models[0]).id;
  const groups = [
    group("Ready", readyModels()),
    group("Without files", models.filter((model) => !model.ready)),
  ];
  picker.replaceChildren(...groups.filter((each) => each.children.length));
  picker.value = standing;
  picker.disabled = false;
}

const group = (label, members) =>
  element("optgroup", { label }, ...members.map(({ id }) => new Option(id, id)));

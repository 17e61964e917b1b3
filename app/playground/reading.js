// From the input to its requests, which the server finds.
//
// A request has a `form` and its `json` as text. One that was found also has its `place`, its `id`, the model
// that it has `named`, and that name `resolved` to an id. A reading's `warnings` say what was not read.

import { findRequests } from "./api.js";
import { amountOf, number } from "./format.js";
import { FORMS } from "./forms.js";
import { brokenJson } from "./problems.js";

const MAX_PROBLEMS_SHOWN = 5;

let last = null; // So that a change of model or of request does not read the same input again.

export async function read(input, signal) {
  if (!last || Object.keys(input).some((key) => input[key] !== last.input[key])) {
    last = { input, reading: await readAnew(input, signal) };
  }
  return last.reading;
}

async function readAnew(input, signal) {
  const { text, chosenForm } = input;
  if (chosenForm && !chosenForm.isBody) return { requests: [asWritten(input)], warnings: [] };
  const found = await findRequests(text, signal);
  const requests = found.requests.map((each) => asFound(each, chosenForm));
  if (requests.length) return { requests, warnings: describeUnread(found) };
  if (chosenForm) return { requests: [asBody(input)], warnings: [] };
  const request = asWritten(input);
  if (!found.resembles_request) return { requests: [request], warnings: [] };
  const countedAs = request.form === FORMS.text ? "plain text" : "a user’s message";
  const warning = `This looks like a request, but it cannot be read as one, so it is counted as ${countedAs}.`;
  return { requests: [request], warnings: [warning, ...describeProblems(found.problems)] };
}

function asFound({ place, id, dialect, model, resolved_model: resolved, body }, chosenForm) {
  return { form: chosenForm ?? FORMS[dialect], json: body, place, id, named: model, resolved };
}

// The user says that it is a body, though none was found. The counting route will say what it lacks.
function asBody({ text, chosenForm }) {
  if (!text.trimStart().startsWith("{")) throw brokenJson("A request body starts with {");
  try {
    JSON.parse(text);
  } catch (error) {
    throw brokenJson(error.message);
  }
  return { form: chosenForm, json: text.trim() };
}

function asWritten({ text, images, chosenForm }) {
  const form = chosenForm ?? (images.length ? FORMS.message : FORMS.text);
  if (form === FORMS.text) return { form, json: JSON.stringify({ text }) };
  const imageParts = images.map(({ url }) => ({ type: "image_url", image_url: { url } }));
  const content = images.length ? [{ type: "text", text }, ...imageParts] : text;
  const fileNames = new Map(images.map(({ name }, index) => [`messages[0].content[${index + 1}]`, name]));
  return { form, json: JSON.stringify({ messages: [{ role: "user", content }] }), fileNames };
}

function describeUnread({ requests, problems, truncated }) {
  return [
    truncated && `Only the first ${number(requests.length)} requests are counted.`,
    problems.length && "Some of the input cannot be read, and is not counted.",
    ...describeProblems(problems),
  ].filter(Boolean);
}

function describeProblems(problems) {
  const shown = problems.slice(0, MAX_PROBLEMS_SHOWN);
  const lines = shown.map(({ place, message }) => (place ? `${place}: ${message}` : message));
  const unshown = problems.length - shown.length;
  return unshown ? [...lines, `And ${amountOf(unshown, "more place")}.`] : lines;
}

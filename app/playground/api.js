// Calls to the server. Each throws once its signal is aborted, so a late reply never reaches the page.

import { fieldText, withFields } from "./json-text.js";
import { currentKey } from "./key.js";
import { refusal, unreachable, wrongKey } from "./problems.js";

const PATIENCE_MILLISECONDS = 15_000;
const MORE_MILLISECONDS_PER_MEGABYTE = 10_000;

// A body keeps its own name for the model, such as an alias, where that name means the same one.
export const bodyFor = ({ json, resolved }, model, fields = {}) =>
  withFields(json, resolved === model ? fields : { model, ...fields });

export async function listModels(signal) {
  return (await call("v1/models", { signal })).reply.data;
}

export async function findRequests(text, signal) {
  return (await call("v1/requests/find", { body: JSON.stringify({ text }), signal })).reply;
}

export async function explain(request, model, signal) {
  return (await act("/explain", request, model, { details: true, pieces: true, pieces_from: 0 }, signal)).reply;
}

export async function piecesFrom(place, request, model, signal) {
  return (await act("/explain", request, model, { pieces: true, pieces_from: place }, signal)).reply;
}

export async function count(request, model, signal) {
  const { reply, headers } = await act("", request, model, {}, signal);
  return { tokens: reply.tokens ?? reply.input_tokens, isExact: !headers.has("X-Count-Notes") };
}

// Chat bodies only. Each result is as from `count`, or has a `problem`.
export async function countBatch(jobs, signal) {
  const body = `{"requests":[${jobs.map(({ request, model }) => bodyFor(request, model))}]}`;
  const { reply } = await call("v1/tokenize/batch", { body, signal });
  return reply.results.map(({ tokens, notes, error }) =>
    error ? { problem: refusal(400, error) } : { tokens, isExact: !notes.length },
  );
}

export async function fit(request, model, budget, signal) {
  const { reply, text } = await act("/fit", request, model, { fit: budget }, signal);
  const json = fieldText(text, "request");
  // The copy is for the user's own server, which knows a name that this one does not.
  const ownName = request.named && !request.resolved ? { model: request.named } : {};
  return { ...reply, json: withFields(json, ownName) };
}

export async function diff(before, after, model, signal) {
  const body = `{"before":${bodyFor(before, model)},"after":${bodyFor(after, model)}}`;
  return (await call(`${before.form.path}/diff`, { body, signal }, { model })).reply;
}

function act(action, request, model, fields, signal) {
  const body = bodyFor(request, model, fields);
  return call(request.form.path + action, { body, signal }, { model, fileNames: request.fileNames });
}

async function call(path, { body, signal }, about) {
  const headers = requestHeaders();
  const deadline = new AbortController();
  const patience = PATIENCE_MILLISECONDS + ((body?.length ?? 0) / 1e6) * MORE_MILLISECONDS_PER_MEGABYTE;
  const timer = setTimeout(() => deadline.abort(), patience);
  const options = { method: body ? "POST" : "GET", body, headers };
  const response = await fetch(path, { ...options, signal: AbortSignal.any([signal, deadline.signal]) }).catch(
    () => null,
  );
  const text = await response?.text().catch(() => undefined);
  clearTimeout(timer);
  signal.throwIfAborted();
  if (text === undefined) throw unreachable();
  const reply = parsed(text);
  if (!response.ok || !reply) throw refusal(response.status, reply?.error, about);
  return { reply, text, headers: response.headers };
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null; // A proxy's page.
  }
}

function requestHeaders() {
  try {
    return new Headers({ Authorization: `Bearer ${currentKey()}`, "Content-Type": "application/json" });
  } catch {
    throw wrongKey(); // It holds a character that no header can.
  }
}

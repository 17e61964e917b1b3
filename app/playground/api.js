// Calls to the server. Each throws once its signal is aborted, so a late reply never reaches the page.

import { currentKey } from "./key.js";
import { refusal, unreachable, wrongKey } from "./problems.js";
import { bodyWith } from "./request.js";

export async function listModels(signal) {
  return (await call("v1/models", { signal })).reply.data;
}

export async function explain(request, model, signal) {
  const body = bodyWith(request, { model, pieces: true });
  return (await call(`${request.form.path}/explain`, { method: "POST", body, signal }, model)).reply;
}

export async function count(request, model, signal) {
  const body = bodyWith(request, { model });
  const { reply, headers } = await call(request.form.path, { method: "POST", body, signal }, model);
  return { tokens: reply.tokens ?? reply.input_tokens, isExact: !headers.has("X-Count-Notes") };
}

async function call(path, options, model) {
  const response = await fetch(path, { ...options, headers: requestHeaders() }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  options.signal.throwIfAborted();
  if (!response) throw unreachable();
  if (!response.ok || !reply) throw refusal(response.status, reply?.error, model);
  return { reply, headers: response.headers };
}

function requestHeaders() {
  try {
    return new Headers({ Authorization: `Bearer ${currentKey()}`, "Content-Type": "application/json" });
  } catch {
    throw wrongKey(); // It holds a character that no header can.
  }
}

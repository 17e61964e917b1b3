// Joins the page's parts: every change starts a new count and cancels the one before it.

import { explain } from "./api.js";
import { showComparison } from "./comparison-view.js";
import { setUpCurl } from "./curl.js";
import { byId } from "./dom.js";
import { currentInput, describeInput, setUpEditor } from "./editor.js";
import { currentKey, setUpKey } from "./key.js";
import { chosenModel, followBody, forgetModels, loadModels } from "./model-picker.js";
import { showBusy, showInvitation, showProblem, showResult } from "./output.js";
import { showParts } from "./parts-view.js";
import { PassingProblem, Problem } from "./problems.js";
import { readRequest } from "./request.js";
import { setUpSummary, showSummary } from "./summary.js";
import { openView, setUpTabs } from "./tabs.js";
import { setUpTokens, showTokens } from "./tokens-view.js";

const TYPING_PAUSE_MILLISECONDS = 150;

let work = new AbortController();
let counted = null; // The request and the model of the count on show.
let isCurrent = false; // Whether that count is of the present input.

// Cancels the work in hand, whether it is waiting for a pause or for the server.
function cancel() {
  work.abort();
  work = new AbortController();
}

function start(task, delay = 0) {
  cancel();
  const { signal } = work;
  setTimeout(async () => {
    try {
      signal.throwIfAborted();
      await task(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Problem)) throw error;
      showProblem(error, error instanceof PassingProblem ? reconnect : null);
    }
  }, delay);
}

function recount() {
  isCurrent = false;
  showBusy();
  start(count, TYPING_PAUSE_MILLISECONDS);
}

function reconnect() {
  forgetModels();
  recount();
}

async function count(signal) {
  if (!currentKey()) {
    return showInvitation(
      "Enter your API key to begin",
      "`make run` prints one. On a shared server, ask whoever runs it.",
    );
  }
  await loadModels(signal);
  const request = readInput();
  if (!request) {
    return showInvitation(
      "Nothing to count yet",
      "Type a text, paste a Chat Completions, Anthropic or Responses request, or try an example.",
    );
  }
  followBody(request.fields);
  const model = chosenModel();
  const explanation = await explain(request, model, signal);
  counted = { request, model };
  isCurrent = true;
  showSummary(explanation, request.form);
  showTokens(explanation);
  showParts(explanation);
  showResult();
  await compareIfOpen(signal);
}

function readInput() {
  const input = currentInput();
  let request = null;
  try {
    if (input.text || input.images.length) request = readRequest(input);
  } finally {
    describeInput(request?.form);
  }
  return request;
}

// It takes a call for every model, so it waits until somebody looks.
async function compareIfOpen(signal) {
  if (openView() === "comparison") await showComparison(counted.request, signal);
}

setUpKey(reconnect);
setUpEditor({
  onChange: recount,
  onProblem(problem) {
    cancel();
    showProblem(problem);
  },
});
setUpSummary();
setUpTokens();
setUpTabs(() => isCurrent && start(compareIfOpen));
setUpCurl(() => counted);
byId("model").addEventListener("change", recount);
start(count);

// Joins the page's parts: every change starts a new count and cancels all that was in hand.

import { explain } from "./api.js";
import { showComparison } from "./comparison-view.js";
import { setUpCurl } from "./curl.js";
import { showDifference } from "./difference-view.js";
import { byId } from "./dom.js";
import { currentInput, describeInput, setUpEditor } from "./editor.js";
import { setUpFit, showFit } from "./fit-view.js";
import { currentKey, setUpKey } from "./key.js";
import { followInput, forgetModels, loadModels, setUpModelPicker, showModelOf } from "./model-picker.js";
import { isBusy, setBusy, showInvitation, showProblem, showRefusal, showResult } from "./output.js";
import { setUpParts, showParts } from "./parts-view.js";
import { setUpPrice } from "./price.js";
import { PassingProblem, Problem } from "./problems.js";
import { read } from "./reading.js";
import { chosenPair, chosenRequest, setUpRequests, showRequests, showTotal } from "./request-list.js";
import { showCost, showSummary } from "./summary.js";
import { offerView, openView, setUpTabs, switchTo } from "./tabs.js";
import { cancelAll, createTask } from "./tasks.js";
import { revealPart, setUpTokens, showTokens } from "./tokens-view.js";

const TYPING_PAUSE_MILLISECONDS = 150;
const NO_READING = { requests: [], warnings: [] };

const counting = createTask((problem) => showProblem(problem, reconnect));
let counted = null; // The request and the model of the count on show, with its explanation unless refused.

function recount() {
  cancelAll();
  setBusy(true);
  counting.start(count, TYPING_PAUSE_MILLISECONDS);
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
  const input = currentInput();
  const { requests, warnings } = await readAndList(input, signal);
  if (!requests.length) {
    return showInvitation(
      "Nothing to count yet",
      "Type a text, or paste a request, a batch file, a log or a curl command. Or try an example.",
    );
  }
  const request = chosenRequest();
  const subject = { request, model: showModelOf(request), origin: `${input.origin} ${request.place}` };
  try {
    showCount({ ...subject, explanation: await explain(request, subject.model, signal) }, warnings);
  } catch (error) {
    const isRefusal = error instanceof Problem && !(error instanceof PassingProblem);
    if (!isRefusal || openView() !== "comparison") throw error;
    counted = subject;
    showRefusal(error);
  }
  fillOpenView();
}

async function readAndList(input, signal) {
  let reading = NO_READING;
  try {
    if (input.text || input.images.length) reading = await read(input, signal);
  } finally {
    if (!signal.aborted) {
      followInput(input.origin, reading.requests);
      showRequests(reading, input.origin);
      describeInput(chosenRequest());
      offerView("difference", reading.requests.length > 1);
    }
  }
  return reading;
}

function showCount(subject, warnings) {
  const isNew = subject.origin !== counted?.origin; // An edit or another model keeps the reader's place.
  counted = subject;
  showResult();
  showSummary(counted, warnings);
  showTokens(counted, isNew);
  showParts(counted, isNew);
}

// These views make calls of their own, so they wait until somebody looks.
function fillOpenView() {
  if (isBusy()) return;
  if (openView() === "comparison") showComparison(counted);
  if (openView() === "fit" && counted.explanation) showFit(counted);
  if (openView() === "difference" && counted.explanation) showDifference(chosenPair(), counted.model);
}

setUpKey(reconnect);
setUpModelPicker(recount);
setUpEditor({
  onChange: recount,
  onProblem(problem) {
    cancelAll();
    showProblem(problem);
  },
});
setUpRequests({ onChoose: recount, onCompare: () => switchTo("difference") });
setUpPrice(() => {
  showCost();
  showTotal();
});
setUpTokens();
setUpParts((part) => {
  switchTo("tokens");
  revealPart(part);
});
setUpFit();
setUpTabs(() => byId("result").hidden || fillOpenView());
setUpCurl(() => counted);
counting.start(count);

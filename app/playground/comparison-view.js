// The same request on every ready model, as a bar chart.

import { count } from "./api.js";
import { button, byId, element, keepingFocus, setShare } from "./dom.js";
import { amountOf, number, percent, shareOf } from "./format.js";
import { chooseModel, readyModels } from "./model-picker.js";
import { problemBox } from "./output.js";
import { NoAnswer, PassingProblem, Problem } from "./problems.js";
import { createTask } from "./tasks.js";

const list = byId("model-rows");
const status = byId("comparison-status");
const comparing = createTask((problem, retry) => status.replaceChildren(problemBox(problem, retry)));
let charted = null; // What the chart is of, so that choosing one of its models does not count them all again.

export const showComparison = (counted) => comparing.start((signal) => compare(counted, signal));

async function compare({ request, model }, signal) {
  const subject = [request.form.path, ...readyModels().map(({ id }) => id), request.json].join("\n");
  if (subject !== charted) {
    list.ariaBusy = true;
    charted = null;
    const results = await countOnEach(readyModels(), request, signal);
    keepingFocus(list, () => draw(results));
    list.ariaBusy = false;
    if (!results.some(({ problem }) => problem instanceof PassingProblem)) charted = subject;
  }
  for (const name of list.querySelectorAll("button")) name.ariaCurrent = name.textContent === model;
}

// One at a time, so that a large request does not take every worker from the server's other users.
async function countOnEach(models, request, signal) {
  const results = [];
  for (const model of models) {
    status.textContent = `Counting on model ${results.length + 1} of ${models.length}…`;
    try {
      results.push({ model, ...(await count(request, model.id, signal)) });
    } catch (problem) {
      if (!(problem instanceof Problem) || problem instanceof NoAnswer) throw problem;
      results.push({ model, problem });
    }
  }
  return results;
}

function draw(results) {
  const counts = results.filter(({ problem }) => !problem).sort((one, other) => one.tokens - other.tokens);
  const [exact, inexact] = [true, false].map((wanted) => counts.filter(({ isExact }) => isExact === wanted));
  list.replaceChildren(
    ...[...exact, ...inexact].map((result) => countRow(result, exact[0]?.tokens, counts.at(-1).tokens)),
    ...results.filter(({ problem }) => problem).map(problemRow),
  );
  status.textContent = `The same input on ${amountOf(results.length, "ready model")}, fewest tokens first.`;
}

function countRow({ model, tokens, isExact }, fewest, most) {
  const remarks = [
    isExact ? rank(tokens, fewest) : "not exact",
    shareOf(tokens, model.max_input_tokens) > 1 && "too long",
  ];
  return element(
    "li",
    {},
    setShare(nameButton(model), shareOf(tokens, most)),
    element("strong", { className: "number" }, number(tokens)),
    element("span", { className: "hint number" }, remarks.filter(Boolean).join(", ")),
  );
}

// A count that leaves something out would win unfairly, so only exact ones are ranked.
const rank = (tokens, fewest) => (tokens === fewest ? "fewest" : fewest && `+${percent(tokens / fewest - 1)}`);

function problemRow({ model, problem }) {
  const reason = element("span", { className: "hint reason" }, problem.detail || problem.message);
  return element("li", {}, nameButton(model), reason);
}

const nameButton = ({ id }) => button(id, () => chooseModel(id));

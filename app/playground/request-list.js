// The requests of an input that holds several: their total, the one on show, and one to compare it with.

import { button, byId, element, keepingFocus } from "./dom.js";
import { amountOf, number } from "./format.js";
import { modelOf } from "./model-picker.js";
import { problemBox } from "./output.js";
import { createPager } from "./pager.js";
import { costOf } from "./price.js";
import { countAll, resultOf } from "./request-counts.js";
import { createTask } from "./tasks.js";

const ROWS_PER_PAGE = 50;

const rows = byId("request-rows");
const counting = createTask((problem, retry) => byId("total").replaceChildren(problemBox(problem, retry)));
let requests = [];
let listed = null; // The origin of the input that they are from.
let isPartial = false; // The total says so itself, since a refusal hides the warnings.
let [chosen, other] = [0, 1];
let handlers;

const pager = createPager(byId("requests-pager"), {
  size: ROWS_PER_PAGE,
  noun: "Requests",
  draw(first, end) {
    const page = requests.slice(first, end).map((request, index) => row(request, first + index));
    keepingFocus(rows, () => rows.replaceChildren(...page));
  },
});

export const chosenRequest = () => requests[chosen];

// In the input's order.
export const chosenPair = () => [Math.min(chosen, other), Math.max(chosen, other)].map((at) => requests[at]);

export function setUpRequests(given) {
  handlers = given;
}

export function showRequests({ requests: list, warnings }, origin) {
  const isNew = origin !== listed;
  if (isNew || Math.max(chosen, other) >= list.length) [chosen, other] = [0, 1];
  [requests, listed, isPartial] = [list, origin, warnings.length > 0];
  byId("requests").hidden = list.length < 2;
  if (list.length < 2) return;
  pager.show(list.length, isNew);
  showTotal();
  counting.start((signal) => countAll(list, showProgress, signal));
}

export function showTotal() {
  const results = requests.map(resultOf).filter(Boolean);
  if (results.length < requests.length) {
    return byId("total").replaceChildren(`Counted ${number(results.length)} of ${number(requests.length)}…`);
  }
  const counts = results.filter(({ problem }) => !problem);
  const tokens = counts.reduce((sum, result) => sum + result.tokens, 0);
  const remarks = [
    amountOf(counts.length, "request"),
    costOf(tokens),
    counts.some(({ isExact }) => !isExact) && "not exact",
    counts.length < results.length && `${number(results.length - counts.length)} more cannot be counted`,
    isPartial && "some of the input is left out",
  ];
  const figure = element("strong", {}, amountOf(tokens, "token"));
  byId("total").replaceChildren(figure, ...remarks.filter(Boolean).map((remark) => ` · ${remark}`));
}

// In place, since a row that is replaced under the pointer loses its click.
function showProgress() {
  for (const cell of rows.querySelectorAll("[data-index]")) {
    cell.textContent = describeResult(resultOf(requests[cell.dataset.index]));
  }
  showTotal();
}

function describeResult(result) {
  if (!result) return "…";
  return result.problem ? "refused" : `${result.isExact ? "" : "≈ "}${number(result.tokens)}`;
}

function row(request, index) {
  const about = [request.id, modelOf(request)].filter(Boolean).join(" · ");
  const choice = button(element("code", {}, request.place), () => choose(index), "choice");
  choice.append(" ", element("span", { className: "hint" }, about));
  choice.ariaCurrent = index === chosen;
  const tokens = element("strong", { className: "number" }, describeResult(resultOf(request)));
  tokens.dataset.index = index;
  const comparing = button("Compare", () => compareWith(index), "plain");
  comparing.ariaLabel = `Compare with ${request.place}`;
  comparing.disabled = index === chosen;
  return element("li", {}, choice, tokens, comparing);
}

function choose(index) {
  if (index === other) other = chosen;
  chosen = index;
  handlers.onChoose();
}

function compareWith(index) {
  other = index;
  handlers.onCompare();
}

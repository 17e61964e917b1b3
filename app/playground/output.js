// The result's side of the page shows one of three things: an invitation, a problem or a count.

import { button, byId, element, withCode } from "./dom.js";
import { PassingProblem } from "./problems.js";

// The count on show is of an earlier input, so nothing may be copied from it.
export const isBusy = () => byId("output").ariaBusy === "true";

export function setBusy(busy) {
  byId("output").ariaBusy = busy;
  byId("busy").textContent = busy ? "Counting…" : "";
  for (const control of document.querySelectorAll(".copy")) control.ariaDisabled = busy;
}

export function showInvitation(title, advice) {
  show({ invitation: notice(title, advice) });
}

export function showProblem(problem, retry) {
  show({ problem: problemNodes(problem, retry) });
}

// One model's refusal takes away its own count, and leaves the comparison with the others.
export function showRefusal(problem) {
  show({ problem: problemNodes(problem), hasViews: true });
}

export function showResult() {
  show({ hasViews: true });
}

export function problemNodes(problem, retry) {
  const nodes = notice(problem.message, problem.advice);
  if (problem.detail) nodes.push(element("pre", {}, problem.detail));
  if (problem instanceof PassingProblem) nodes.push(button("Try again", retry));
  return nodes;
}

// For a view whose own call failed.
export const problemBox = (problem, retry) =>
  element("div", { className: "notice problem", role: "alert" }, ...problemNodes(problem, retry));

const notice = (title, advice) => [element("h2", {}, title), element("p", {}, ...withCode(advice))];

function show({ invitation = [], problem = [], hasViews = false }) {
  byId("invitation").replaceChildren(...invitation);
  byId("problem").replaceChildren(...problem);
  byId("result").hidden = !hasViews;
  byId("result").classList.toggle("refused", problem.length > 0);
  setBusy(false);
}

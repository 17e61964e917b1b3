// The result's side of the page shows one of three things: an invitation, a problem or a count.

import { button, byId, element, withCode } from "./dom.js";

export function showBusy() {
  byId("output").ariaBusy = true;
}

export function showInvitation(title, advice) {
  show({ invitation: notice(title, advice) });
}

export function showProblem({ message, advice, detail }, retry) {
  const problem = notice(message, advice);
  if (detail) problem.push(element("pre", {}, detail));
  if (retry) problem.push(button("Try again", retry));
  show({ problem });
}

export function showResult() {
  show({ hasResult: true });
}

const notice = (title, advice) => [element("h2", {}, title), element("p", {}, ...withCode(advice))];

function show({ invitation = [], problem = [], hasResult = false }) {
  byId("invitation").replaceChildren(...invitation);
  byId("problem").replaceChildren(...problem);
  byId("result").hidden = !hasResult;
  byId("output").ariaBusy = false;
}

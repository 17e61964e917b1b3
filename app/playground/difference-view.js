// Where the prompts of two requests part.

import { diff } from "./api.js";
import { byId, element, pathNode } from "./dom.js";
import { amountOf, percent, shareOf } from "./format.js";
import { mixedDiff } from "./mixed-diff.js";
import { problemBox } from "./output.js";
import { createTask } from "./tasks.js";

const show = (...nodes) => byId("parting").replaceChildren(...nodes);
const paragraph = (...children) => element("p", {}, ...children);
const comparing = createTask((problem, retry) => show(problemBox(problem, retry)));

export function showDifference([before, after], model) {
  byId("pair").textContent = `“${before.place}”, then “${after.place}”, on ${model}`;
  show(paragraph("Comparing…"));
  const compare = before.form === after.form ? diff : mixedDiff;
  comparing.start(async (signal) => {
    show(...describe(await compare(before, after, model, signal), before, after));
  });
}

function describe(reply, before, after) {
  const { shared_tokens: shared, first_difference: difference } = reply;
  const reusable = percent(shareOf(shared, reply.after_tokens));
  const sharing = paragraph(
    "They share their first ",
    element("strong", {}, amountOf(shared, "token")),
    `, so a prefix cache could reuse at most ${reusable} of the second.`,
    reply.notes.length ? " These counts are not exact." : "",
  );
  if (!difference) return [sharing, paragraph("That is all of the first.")];
  return [
    sharing,
    paragraph("They part in ", pathNode(difference.path), ":"),
    ...excerpt(before, reply.before_tokens, difference.before),
    ...excerpt(after, reply.after_tokens, difference.after),
  ];
}

const excerpt = ({ place }, tokens, text) => [
  element("h3", { className: "hint" }, `${place} (${amountOf(tokens, "token")}) ${text ? "goes on" : "ends"}`),
  element("pre", { hidden: !text }, text),
];

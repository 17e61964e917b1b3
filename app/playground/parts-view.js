// Where the tokens go: a bar by kind, and a table of every part.

import { byId, element, setShare } from "./dom.js";
import { number, percent, shareOf } from "./format.js";
import { createPager } from "./pager.js";

const ROWS_PER_PAGE = 50;
const KINDS = {
  text: "Text",
  system: "System",
  definition: "Tool definition",
  user: "User",
  assistant: "Assistant",
  tool: "Tool result",
  image: "Image",
  template: "Template",
};
const KIND_BY_PATH = { text: "text", template: "template", system: "system", instructions: "system" };

let shown = null;

const showRows = createPager(byId("parts-pager"), {
  size: ROWS_PER_PAGE,
  describe: (first, end) => `Parts ${number(first + 1)}–${number(end)} of ${number(shown.parts.length)}`,
  draw: (parts) => byId("part-rows").replaceChildren(...parts.map(row)),
});

export function showParts(explanation) {
  shown = explanation;
  const sums = new Map();
  for (const part of shown.parts) sums.set(kindOf(part), (sums.get(kindOf(part)) ?? 0) + part.tokens);
  // The legend has the bar's order, so that it can be read without telling colours apart.
  const kinds = largestFirst([...sums].map(([kind, tokens]) => ({ kind, tokens }))).filter((sum) => sum.tokens);
  byId("kinds-bar").replaceChildren(...kinds.map(segment));
  byId("kinds").replaceChildren(...kinds.map(legendItem));
  showRows(largestFirst(shown.parts));
}

// Only a tool has a name, and only an image has no name, role or fixed path.
const kindOf = ({ path, role, name }) =>
  role ?? (name != null ? "definition" : (KIND_BY_PATH[path] ?? "image"));

const largestFirst = (list) => list.toSorted((one, other) => other.tokens - one.tokens);

const shareOfAll = (tokens) => shareOf(tokens, shown.tokens);

const swatch = (kind) => element("span", { className: `swatch kind-${kind}` });

const segment = ({ kind, tokens }) => setShare(swatch(kind), shareOfAll(tokens));

const legendItem = ({ kind, tokens }) =>
  element("li", {}, swatch(kind), `${KINDS[kind]} `, element("strong", {}, percent(shareOfAll(tokens))));

function row(part) {
  const { path, name, tokens } = part;
  const windowSize = shown.context_window;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("code", {}, path), name ? ` ${name}` : ""),
    element("td", {}, swatch(kindOf(part)), KINDS[kindOf(part)]),
    element("td", { className: "number" }, number(tokens)),
    element("td", { className: "number" }, percent(shareOfAll(tokens))),
    element("td", { className: "number wide-only" }, windowSize ? percent(tokens / windowSize) : "–"),
  );
}

// Where the tokens go: a bar by kind, and a table of the parts or of the tools.

import { button, byId, element, keepingFocus, setShare } from "./dom.js";
import { percent, shareOf } from "./format.js";
import { createPager } from "./pager.js";
import { KINDS, partRow, sumOf, swatch, toolRow } from "./part-rows.js";

const ROWS_PER_PAGE = 50;

const filters = byId("kinds");
let counted = null;
let filter = {}; // A `kind`, a `tool`, `byTool`, or nothing for every part.
let listed = [];
let onChoosePart;

const pager = createPager(byId("parts-pager"), {
  size: ROWS_PER_PAGE,
  noun: "Rows",
  draw: (first, end) => byId("part-rows").replaceChildren(...listed.slice(first, end).map(row)),
});

export function setUpParts(onChoose) {
  onChoosePart = onChoose;
}

export function showParts(subject, isNew) {
  counted = subject;
  if (isNew || !filtered().length) filter = {};
  const segments = groups("kind").map(({ key, tokens }) => setShare(swatch(key), shareOfAll(tokens)));
  byId("kinds-bar").replaceChildren(...segments);
  showRows(isNew);
}

function showRows(isNew) {
  keepingFocus(filters, () => filters.replaceChildren(...filterItems()));
  listed = filtered();
  pager.show(listed.length, isNew);
}

function filtered() {
  const { kind, tool, byTool } = filter;
  if (byTool) return groups("tool");
  const isWanted = (part) => (!kind || part.kind === kind) && (!tool || part.tool === tool);
  return largestFirst(counted.explanation.details.filter(isWanted).filter(saysAnything));
}

// A message may be no more than the holder of its calls or results.
const saysAnything = ({ tokens, preview, tool }) => tokens || preview || tool;

// The parts that share a kind or a tool, summed.
function groups(field) {
  const byKey = Map.groupBy(counted.explanation.details, (part) => part[field]);
  const sums = [...byKey].map(([key, parts]) => ({ key, parts, tokens: sumOf(parts) }));
  return largestFirst(sums.filter(({ key, tokens }) => key && tokens));
}

// The kinds have the bar's order, so that it can be read without telling colours apart.
function filterItems() {
  const items = groups("kind").map(({ key: kind, tokens }) => {
    const share = element("strong", {}, percent(shareOfAll(tokens)));
    return filterItem({ kind }, swatch(kind), `${KINDS[kind]} `, share);
  });
  if (groups("tool").length) items.push(filterItem({ byTool: true }, "By tool"));
  if (filter.tool) items.push(filterItem(filter, `Only ${filter.tool}`));
  return items;
}

function filterItem(wanted, ...label) {
  const isOn = JSON.stringify(wanted) === JSON.stringify(filter);
  const toggle = button("", () => setFilter(isOn ? {} : wanted));
  toggle.append(...label);
  toggle.ariaPressed = isOn;
  return element("li", {}, toggle);
}

function setFilter(wanted) {
  filter = wanted;
  showRows(true);
}

function chooseTool(tool) {
  setFilter({ tool });
  filters.querySelector("[aria-pressed=true]").focus();
}

const row = (item) =>
  filter.byTool ? toolRow(item, counted, chooseTool) : partRow(item, counted, onChoosePart);

const largestFirst = (list) => list.toSorted((one, other) => other.tokens - one.tokens);

const shareOfAll = (tokens) => shareOf(tokens, counted.explanation.tokens);

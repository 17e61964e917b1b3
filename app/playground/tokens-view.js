// The rendered prompt, piece by piece, and the line that tells of the piece under the pointer or the cursor.

import { byId, element } from "./dom.js";
import { amountOf, number, plural } from "./format.js";
import { createPager } from "./pager.js";

const PIECES_PER_PAGE = 1000;
const UNSEEN = /( +|[\p{Cc}\p{Cf}\p{Z}])/u;
const SIGNS = { "\n": "↵", "\r": "CR", "\t": "→" };

const prompt = byId("prompt");
let starts = []; // How many tokens stand before each piece, and last the number of them all.
let page = { pieces: [], nodes: [], first: 0 };
let cursor = -1;

const showPieces = createPager(byId("tokens-pager"), {
  size: PIECES_PER_PAGE,
  describe: (first, end) =>
    `Tokens ${number(starts[first] + 1)}–${number(starts[end])} of ${number(starts.at(-1))}`,
  draw(pieces, first) {
    page = { pieces, nodes: pieces.map(pieceNode), first };
    cursor = -1;
    prompt.replaceChildren(...page.nodes.flatMap((node) => [node, element("wbr")]));
    byId("inspector").textContent = "Point at a token, or use ← and → in the prompt, to see its id.";
  },
});

export function showTokens({ tokens, pieces, pieces_truncated: isCut }) {
  starts = [0];
  for (const { ids } of pieces) starts.push(starts.at(-1) + ids.length);
  showPieces(pieces);
  byId("tokens-left-out").textContent = describeUnshown(tokens, starts.at(-1), isCut);
}

export function setUpTokens() {
  // Not pointerover, which also fires when the arrow keys scroll the prompt under a resting pointer.
  for (const type of ["pointermove", "pointerdown"]) {
    prompt.addEventListener(type, ({ target }) => inspect(page.nodes.indexOf(target.closest(".piece"))));
  }
  prompt.addEventListener("keydown", (event) => {
    const moves = { ArrowLeft: cursor - 1, ArrowRight: cursor + 1, Home: 0, End: page.pieces.length - 1 };
    if (!(event.key in moves) || event.altKey || event.metaKey) return;
    event.preventDefault();
    inspect(moves[event.key]);
    page.nodes[cursor]?.scrollIntoView({ block: "nearest" });
  });
}

function describeUnshown(tokens, shown, isCut) {
  if (isCut) return `Only the first ${number(shown)} tokens are shown. All ${number(tokens)} are counted.`;
  return tokens > shown ? `Images add ${amountOf(tokens - shown, "token")}, with no text to show.` : "";
}

function pieceNode({ text, ids, special }) {
  const node = element("span", { className: "piece" });
  node.classList.toggle("special", special);
  node.classList.toggle("several", ids.length > 1);
  node.append(...text.split(UNSEEN).flatMap((run, index) => (index % 2 ? unseenNode(run) : run || [])));
  return node;
}

// The style sheet draws the signs, so that a selection still copies the prompt's own characters.
function unseenNode(run) {
  if (run.startsWith(" ")) return element("span", { className: run === " " ? "spaces single" : "spaces" }, run);
  const node = element("span", { className: run === "\n" || run === "\t" ? "sign" : "sign code" }, run);
  node.dataset.sign = SIGNS[run] ?? `U+${run.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return node;
}

function inspect(index) {
  const piece = page.pieces[index];
  if (!piece || index === cursor) return;
  page.nodes[cursor]?.classList.remove("current");
  page.nodes[index].classList.add("current");
  cursor = index;
  const { text, ids, special } = piece;
  const start = starts[page.first + index];
  const place = number(start + 1) + (ids.length > 1 ? `–${number(start + ids.length)}` : "");
  byId("inspector").replaceChildren(
    element("span", {}, `${plural(ids.length, special ? "Special token" : "Token")} ${place}`),
    element("code", {}, JSON.stringify(text)),
    element("strong", {}, `${plural(ids.length, "id")} ${ids.join(", ")}`),
  );
}

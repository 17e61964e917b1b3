// The diff of two requests in different dialects, which no one route takes. It is shaped as their replies.

import { explain, piecesFrom } from "./api.js";

const SHOWN_CHARACTERS = 80;

export async function mixedDiff(before, after, model, signal) {
  const [old, later] = [await explain(before, model, signal), await explain(after, model, signal)];
  const [oldTokens, laterTokens] = [tokensOf(old, before, signal), tokensOf(later, after, signal)];
  let shared = 0;
  let [one, other] = [await oldTokens.next(), await laterTokens.next()];
  while (!one.done && one.value.id === other.value?.id) {
    shared += 1;
    [one, other] = [await oldTokens.next(), await laterTokens.next()];
  }
  const owner = old.details.find(({ spans }) => spans.some(([start, end]) => start <= shared && shared < end));
  return {
    before_tokens: old.tokens,
    after_tokens: later.tokens,
    shared_tokens: shared,
    notes: [...old.notes, ...later.notes, ...([old, later].some(hasImage) ? ["estimated:image"] : [])],
    first_difference: one.done
      ? null
      : { path: owner?.path ?? "template", before: textFrom(one.value), after: textFrom(other.value) },
  };
}

const hasImage = ({ details }) => details.some(({ kind }) => kind === "image");

// Each token's id, with the place of its piece. The server is asked for more as they run out.
async function* tokensOf(reply, request, signal) {
  const { pieces } = reply;
  let place = reply.pieces_start;
  for (const [index, { ids }] of pieces.entries()) {
    yield* ids.map((id) => ({ id, pieces, index }));
    place += ids.length;
  }
  if (!reply.pieces_truncated) return;
  yield* tokensOf(await piecesFrom(place, request, reply.model, signal), request, signal);
}

function textFrom(token) {
  const following = token?.pieces.slice(token.index, token.index + SHOWN_CHARACTERS) ?? [];
  return [...following.map(({ text }) => text).join("")].slice(0, SHOWN_CHARACTERS).join("");
}

"""Finds where two prompts part: how much of the first a prefix cache could reuse for the second."""

import operator
from itertools import compress, count
from typing import NamedTuple

from tokencount.conversation import Conversation, Note
from tokencount.encoders.encoder import Tokens
from tokencount.explain.parts import owned_tokens
from tokencount.pipeline import Counted, Layout, Pipeline
from tokencount.results import Difference

_SHOWN_CHARACTERS = 80


class Diff(NamedTuple):
    before: Counted
    after: Counted
    shared_tokens: int
    first_difference: Difference | None


def diff(model: Pipeline, before: str | Conversation, after: str | Conversation) -> Diff:
    layouts = model.lay_out(before), model.lay_out(after)
    old, new = (model.encoder.tokenize(layout.prompt.segments) for layout in layouts)
    differing = compress(count(), map(operator.ne, old.ids, new.ids))
    shared = next(differing, min(len(old.ids), len(new.ids)))
    difference = None
    if shared < len(old.ids):
        difference = Difference(
            _owner(layouts[0], old, shared), _text_from(old, shared), _text_from(new, shared)
        )
    return Diff(_counted(model, layouts[0], old), _counted(model, layouts[1], new), shared, difference)


def _counted(model: Pipeline, layout: Layout, tokens: Tokens) -> Counted:
    """Images have no ids, so nothing can be said of whether they are shared."""
    notes = layout.notes | {Note.ESTIMATED_IMAGE} if layout.image_tokens else layout.notes
    return Counted(model.id, len(tokens.ids) + sum(layout.image_tokens.values()), notes, tokens.fell_back)


def _owner(layout: Layout, tokens: Tokens, place: int) -> str:
    if layout.arrangement is None:
        return "text"
    return next(
        (path for path, owned in owned_tokens(layout.arrangement, tokens) if place in owned), "template"
    )


def _text_from(tokens: Tokens, place: int) -> str:
    """From the start of the character in which this token starts."""
    spelled = tokens.text.encode()
    start = tokens.ends[place - 1] if place else 0
    while 0 < start < len(spelled) and spelled[start] & 0b1100_0000 == 0b1000_0000:
        start -= 1
    return spelled[start : start + 4 * _SHOWN_CHARACTERS].decode(errors="ignore")[:_SHOWN_CHARACTERS]

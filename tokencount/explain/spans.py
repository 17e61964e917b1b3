"""Finds the stretches of a prompt that each message and tool is responsible for.

The conversation is rendered again with labels in it. Those only say where to cut: every token that is
attributed comes from the real prompt.
"""

import os.path
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from tokencount.conversation import Conversation, Message
from tokencount.errors import UncountableError
from tokencount.explain.labels import CallOwners, Label, Labeller, under_message
from tokencount.hosts import Host

_ANCHORS = ((24, 24), (6, 24), (24, 0), (1, 24))  # Characters before and after a seam.
_SLACK = 256


class Span(NamedTuple):
    owner: str
    start: int
    end: int


def find_spans(
    model: Host, conversation: Conversation, prompt: str, call_owners: CallOwners = under_message
) -> Iterator[Span]:
    """Spans in the order of the prompt. They do not overlap, and what they leave is the template's."""
    calling = {owner for message in conversation.messages for owner in call_owners(message)}
    stretches, labels = _render_labelled(model, conversation, call_owners, ids=False)
    if not calling <= {label.owner for label in labels}:
        # Kimi K2.6 shows a call's id and not its name. Other formats sort by ids, or check their length.
        with suppress(UncountableError):
            stretches, labels = _render_labelled(model, conversation, call_owners, ids=True)
    positions = list(_align(stretches, prompt))
    tool_tails = _tool_tails(model, conversation)
    for index in range(len(stretches)):
        start, end = positions[index - 1] if index else 0, positions[index]
        before = labels[index - 1] if index else None
        after = labels[index] if index < len(labels) else None
        if before:
            # Arguments and schemas bear no labels, and follow the name of their call or tool.
            if (after and after.owner == before.owner) or before.owner in calling:
                length = end - start
            else:
                tail = tool_tails.get(before.owner, before.space_after)
                length = len(os.path.commonprefix([tail, prompt[start:end]]))  # noqa: RUF071
            yield Span(before.owner, start, start + length)
            start += length
        if after and after.space_before and prompt.endswith(after.space_before, start, end):
            yield Span(after.owner, end - len(after.space_before), end)


def _render_labelled(
    model: Host, conversation: Conversation, call_owners: CallOwners, *, ids: bool
) -> tuple[list[str], list[Label]]:
    labeller = Labeller(call_owners)
    references = model.format.expands_references
    return labeller.split(
        model.render(labeller.conversation(conversation, references=references, ids=ids)).text
    )


def _align(stretches: list[str], prompt: str) -> Iterator[int]:
    """Where each stretch ends in the real prompt: the same text, unless labels swayed the template."""
    position = 0
    for stretch, following in pairwise(stretches):
        if prompt.startswith(stretch, position):
            position += len(stretch)
        else:
            position = _find_seam(stretch, following, prompt, position)
        yield position
    yield len(prompt)


def _find_seam(stretch: str, following: str, prompt: str, start: int) -> int:
    """Look near by for where one stretch meets the next, asking for less and less of them."""
    expected = start + len(stretch)
    reach = expected + len(stretch) + _SLACK
    for behind, ahead in _ANCHORS:
        tail = stretch[-behind:]
        anchor = tail + following[:ahead]
        places = (
            prompt.rfind(anchor, start, expected + ahead),
            prompt.find(anchor, max(start, expected - behind), reach),
        )
        if seams := [place + len(tail) for place in places if place >= 0]:
            return min(seams, key=lambda seam: abs(seam - expected))
    return start


def _tool_tails(model: Host, conversation: Conversation) -> dict[str, str]:
    """For each tool, the text from its last label to the next tool's first, when another tool follows it."""
    tools = [tool for tool in conversation.all_tools if tool.definition]
    if not tools:
        return {}
    labeller = Labeller()
    labelled = tuple(labeller.tool(tool) for tool in (*tools, tools[-1]._replace(path="")))
    for tool in labelled:
        assert tool.definition is not None
        if model.format.expands_references:
            tool.definition["function"].pop("defer_loading", None)
    greeting = (Message("", "system", ("Be brief.",)), Message("", "user", ("Hello.",)))
    try:
        stretches, labels = labeller.split(model.render(Conversation(greeting, labelled)).text)
    except UncountableError:
        return {}
    return {label.owner: stretch for label, stretch in zip(labels, stretches[1:], strict=True)}

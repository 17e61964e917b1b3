"""Formats lay a conversation out as the prompt that a model sees."""

from typing import NamedTuple, Protocol

from tokencount.conversation import Conversation, Note, Switches

# A text that is encoded on its own, and whether markers in it become special tokens. Kimi K3 makes
# thousands a request, so it is a plain tuple.
Segment = tuple[str, bool]


class Prompt(NamedTuple):
    segments: list[Segment]
    notes: frozenset[Note] = frozenset()

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.segments])


class Format(Protocol):
    declares_tools_in_place: bool  # A message's own tools stay with it.
    expands_references: bool  # A result that refers to a tool shows that tool's definition.

    def render(self, conversation: Conversation, switches: Switches) -> Prompt:
        """Lay out a normalised conversation, up to where the reply begins."""
        ...

"""Formats lay a conversation out as the prompt that a model sees."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from tokencount.conversation import Conversation, Note, Switches
from tokencount.encoders import Segment as Segment


class Prompt(NamedTuple):
    segments: list[Segment]
    notes: frozenset[Note] = frozenset()

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.segments])


class Source(NamedTuple):
    """What a model's files and its catalogue entry give a format."""

    templates: Mapping[str, str]  # By name: `default`, and perhaps `tool_use`.
    special_tokens: Mapping[str, str]
    switches: Switches


class Format(ABC):
    declares_tools_in_place = False  # A message's own tools stay with it.
    expands_references = False  # A result that refers to a tool shows that tool's definition.
    variables: frozenset[str] = frozenset()  # Those that its template reads.

    @classmethod
    def load(cls, source: Source) -> "Format":
        return cls()

    def for_tools(self, has_tools: bool) -> "Format":
        """The format that lays out a request with tools, or one without."""
        return self

    @abstractmethod
    def render(self, conversation: Conversation, switches: Switches) -> Prompt:
        """Lay out a normalised conversation, up to where the reply begins."""

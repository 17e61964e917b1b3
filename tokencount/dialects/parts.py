"""Message content: each type of part has a shape, and a way to be read."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tokencount import limits
from tokencount.conversation import Json, Note
from tokencount.dialects.builder import Builder, Content
from tokencount.dialects.shapes import STRING, Array, Either, Object, Shape, Tagged

BILLING_PREFIX = "x-anthropic-billing-header"  # Claude Code sends it as the first system block.


class Part(NamedTuple):
    shape: Object
    read: Callable[[Builder, Content, Json, str], None]  # The part, and its path.


class Parts:
    """The content of a message: a string, or an array of these parts. Other parts are left out and noted."""

    def __init__(self, parts: Mapping[str, Part]) -> None:
        self._readers = {tag: part.read for tag, part in parts.items()}
        one_part = Either(Tagged({tag: part.shape for tag, part in parts.items()}), STRING)
        self.shape: Shape = Either(STRING, Array(one_part, limits.PARTS))

    def read(self, builder: Builder, value: str | list[Any] | None, path: str, role: str = "") -> Content:
        content = Content()
        if not isinstance(value, list):
            content.add_text(value)
            return content
        builder.tally.add(limits.PARTS, len(value))
        for index, part in enumerate(value):
            if isinstance(part, str):
                content.add_text(part)
            elif read := self._readers.get(part["type"]):
                read(builder, content, part, f"{path}[{index}]")
            else:
                builder.notes.add(Note.OMITTED_BLOCK)
        if role in ("system", "developer"):
            content.texts = [text for text in content.texts if not text.startswith(BILLING_PREFIX)]
        return content


def text_in(key: str) -> Part:
    return Part(Object({key: STRING}), lambda _, content, part, __: content.add_text(part[key]))


def omitted(note: Note) -> Part:
    return Part(Object(), lambda builder, *_: builder.notes.add(note))


def _read_reference(_: Builder, content: Content, part: Json, __: str) -> None:
    if name := part.get("tool_name") or part.get("name"):
        content.add_text(name)
        content.references += 1


def _read_thinking(builder: Builder, content: Content, part: Json, path: str) -> None:
    content.reasoning += _THOUGHT.read(builder, part.get("thinking"), path).texts or [""]


TEXT = text_in("text")
REFUSAL = text_in("refusal")
IGNORED = Part(Object(), lambda *_: None)
_THOUGHT = Parts({"text": TEXT})
THINKING = Part(Object(thinking=_THOUGHT.shape), _read_thinking)
TOOL_REFERENCE = Part(Object(tool_name=STRING, name=STRING), _read_reference)

"""A request as data, the same for every dialect. Paths say where each thing stood in the request."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
Switches = Mapping[str, bool | str | float]
Sent = Mapping[str, Any]  # A piece of the request as it came, for a host that reads it in its own way.

NOTHING_SENT: Sent = MappingProxyType({})


class Note(StrEnum):
    """The fixed words that say how a count is not exact."""

    OMITTED_DOCUMENT = "omitted:document"
    OMITTED_TOOL = "omitted:tool"
    OMITTED_ARGUMENTS = "omitted:arguments"
    OMITTED_AUDIO = "omitted:audio"
    OMITTED_FILE = "omitted:file"
    OMITTED_BLOCK = "omitted:block"
    OMITTED_FIELD = "omitted:field"
    IGNORED_OPTION = "ignored:option"
    ESTIMATED_HOST = "estimated:host"
    ESTIMATED_TOOL = "estimated:tool"
    ESTIMATED_IMAGE = "estimated:image"


class Image(NamedTuple):
    """An image as it was sent. One with neither data nor URL is known only by a file id."""

    path: str
    base64: str | None = None
    url: str | None = None


class Tool(NamedTuple):
    path: str
    name: str
    definition: Json | None  # In the Chat Completions form; None for a tool that cannot be counted.
    sent: Sent = NOTHING_SENT
    namespace: str | None = None


class Call(NamedTuple):
    id: str
    name: str
    arguments: Json | None  # None if `arguments_text` is no JSON object.
    arguments_text: str | None = None  # As sent, if they came as a string.


class Reference(str):
    """The name of a tool, where it stands among a message's texts."""


class Message(NamedTuple):
    path: str
    role: Role
    texts: tuple[str, ...] = ()  # A dialect leaves out the empty ones.
    images: tuple[Image, ...] = ()
    reasoning: str | None = None
    calls: tuple[Call, ...] = ()
    tools: tuple[Tool, ...] = ()
    name: str | None = None
    call_id: str | None = None  # The call that a tool message answers.
    tool_name: str | None = None  # Moonshot's `tool` field of a tool message.
    only_references: bool = False  # The texts are the names in a result made of tool references.
    continues_turn: bool = False  # Part of the assistant turn that the message before it began.
    sent: Sent = NOTHING_SENT


class Options(NamedTuple):
    """What a request asks of the prompt's shape, in no model's own terms."""

    thinking: Literal["enabled", "disabled", "adaptive"] | None = None
    effort: str | None = None
    switches: Json | MappingProxyType[str, Any] = MappingProxyType({})
    tool_choice: Literal["auto", "required", "none"] = "auto"
    chosen_tool: str | None = None
    json_reply: bool = False
    reply_schema: Json | None = None
    adds_reply_prefix: bool = True
    continues_last_message: bool = False  # The prompt ends with that message's last text.


class Conversation(NamedTuple):
    """Messages and tools as they were sent, the empty and uncountable ones included."""

    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    notes: frozenset[Note] = frozenset()
    options: Options = Options()
    ignored_options: Options | None = None  # Those that it holds while request options are off.
    has_malformed_option: bool = False
    dialect: str = "chat"
    sent: Sent = NOTHING_SENT

    def finished(self) -> "Conversation":
        """As a model is trained on it: with no prefix for another reply."""
        ignored = self.ignored_options and self.ignored_options._replace(adds_reply_prefix=False)
        return self._replace(options=self.options._replace(adds_reply_prefix=False), ignored_options=ignored)

    @property
    def images(self) -> list[Image]:
        return [image for message in self.messages for image in message.images]

    @property
    def all_tools(self) -> list[Tool]:
        """The request's tools, then those that messages bring."""
        return [*self.tools, *(tool for message in self.messages for tool in message.tools)]

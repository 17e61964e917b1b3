"""Builds a Conversation from validated parts, by the rules that every dialect shares."""

from collections import OrderedDict, defaultdict, deque

from tokencount import limits
from tokencount.conversation import (
    NOTHING_SENT,
    Call,
    Conversation,
    Image,
    Json,
    Message,
    Note,
    Role,
    Sent,
    Tool,
)
from tokencount.dialects.strict_json import count_values, parse_arguments
from tokencount.limits import Tally

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}

_CUSTOM_TOOL_PARAMETERS = {
    "type": "object",
    "properties": {"input": {"type": "string"}},
    "required": ["input"],
}


class Content:
    """What one message holds, gathered part by part."""

    __slots__ = ("calls", "images", "reasoning", "references", "texts")

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.images: list[Image] = []
        self.calls: list[Call] = []
        self.reasoning: list[str] = []
        self.references = 0  # How many of the texts are names of tools.

    def add_text(self, text: str | None) -> None:
        if text:
            self.texts.append(text)


class _Unanswered:
    """The latest calls that came with no id. A result answers one of its own name, or else the first."""

    def __init__(self) -> None:
        self.ids: OrderedDict[str, str] = OrderedDict()  # With each one's name.
        self._by_name: defaultdict[str | None, deque[str]] = defaultdict(deque)

    def add(self, call_id: str, name: str) -> None:
        self.ids[call_id] = name
        self._by_name[name].append(call_id)

    def answer(self, name: str | None) -> str:
        call_id = (self._by_name[name] or self._by_name[next(iter(self.ids.values()))]).popleft()
        del self.ids[call_id]
        return call_id


class Builder:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.notes: set[Note] = set()
        self._messages: list[Message] = []
        self._calls = 0
        self._unanswered = _Unanswered()

    def conversation(self, tools: list[Tool]) -> Conversation:
        return Conversation(tuple(self._messages), tuple(tools), frozenset(self.notes))

    def add_message(
        self,
        path: str,
        role: str,
        content: Content,
        *,
        tools: tuple[Tool, ...] = (),
        name: str | None = None,
        call_id: str | None = None,
        tool_name: str | None = None,
        continues_turn: bool = False,
        sent: Sent = NOTHING_SENT,
    ) -> None:
        reasoning = "".join(content.reasoning) if content.reasoning else None
        calls = tuple(content.calls)
        if role != "assistant":
            if calls or reasoning:
                self.notes.add(Note.OMITTED_BLOCK)  # No format has a place for them.
            reasoning, calls = None, ()
        if content.images:
            self.tally.add(limits.IMAGES, len(content.images))
        if self._unanswered.ids:
            if role == "user":
                self._unanswered = _Unanswered()
            elif role == "tool" and call_id is None:
                call_id, name = self._unanswered.answer(name), None
        only_references = role == "tool" and 0 < content.references == len(content.texts)
        said = tuple(content.texts), tuple(content.images), reasoning, calls, tools
        self._messages.append(
            Message(path, ROLES[role], *said, name, call_id, tool_name, only_references, continues_turn, sent)
        )

    def call(self, call_id: str | None, name: str, arguments: Json | str | None) -> Call:
        if call_id is None:
            call_id = f"functions.{name}:{self._calls}"
            self._unanswered.add(call_id, name)
        self._calls += 1
        if isinstance(arguments, str) and arguments:
            if self.tally.may_hold_too_many_values:
                self.tally.add(limits.ARGUMENT_VALUES, count_values(arguments))
            call = Call(call_id, name, *parse_arguments(arguments))
        else:
            call = Call(call_id, name, arguments if isinstance(arguments, dict) else {})
        self.tally.add(limits.PARTS, 1 + len(call.arguments or ()))
        return call

    def custom_call(self, call_id: str | None, custom: Json) -> Call:
        self.notes.add(Note.ESTIMATED_TOOL)
        return self.call(call_id, custom["name"], {"input": custom.get("input") or ""})

    def tool(self, path: str, name: str | None, definition: Json | None) -> Tool:
        self.tally.add(limits.TOOLS, 1)
        if definition is None:
            self.notes.add(Note.OMITTED_TOOL)
        return Tool(path, name or "", definition)

    def function_tool(self, path: str, tool: Json, parameters: Json | None) -> Tool:
        function = {"name": tool["name"], "description": tool.get("description"), "parameters": parameters}
        function |= {flag: True for flag in ("strict", "defer_loading") if tool.get(flag)}
        return self.tool(path, tool["name"], {"type": "function", "function": without_nulls(function)})

    def custom_tool(self, path: str, custom: Json) -> Tool:
        self.notes.add(Note.ESTIMATED_TOOL)
        return self.function_tool(path, custom, _CUSTOM_TOOL_PARAMETERS)

    def server_tool(self, path: str, tool: Json) -> Tool:
        name = tool.get("name")
        return self.tool(path, name if isinstance(name, str) else tool["type"], None)


def without_nulls(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}

"""Puts labels around what each message and tool says, so that it can be found in any format's prompt."""

import re
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

from tokencount.conversation import Call, Conversation, Message, Reference, Tool

# Templates cut texts at these tags or test for them at the edges, so labels must stay clear of them.
_TAG = re.compile(r"(</?(?:\w{1,12}:)?(?:think|tool_response)(?::\w{1,16})?>)")

CallOwners = Callable[[Message], list[str]]  # The path that each of a message's calls is counted under.


def under_message(message: Message) -> list[str]:
    return [message.path] * len(message.calls)


class Label(NamedTuple):
    owner: str  # The path of a message, call or tool.
    # Templates trim texts, so labels stand inside the whitespace at the edges.
    space_before: str = ""
    space_after: str = ""


class Labeller:
    def __init__(self, call_owners: CallOwners = under_message) -> None:
        self._call_owners = call_owners
        self._word = f"z{secrets.token_hex(4)}z"  # Letters and digits pass through any escaping.
        self._labels: list[Label] = []

    def split(self, prompt: str) -> tuple[list[str], list[Label]]:
        """A labelled prompt's stretches of text, and the labels that stand between them."""
        pieces = re.split(rf"{self._word}(\d+)z", prompt)
        return pieces[::2], [self._labels[int(number)] for number in pieces[1::2]]

    def conversation(self, conversation: Conversation, *, references: bool, ids: bool) -> Conversation:
        tools = {tool.path: self.tool(tool) for tool in conversation.all_tools}
        names = {tool.name: tools[tool.path].name for tool in conversation.all_tools}
        labelled_ids: dict[str | None, str] = {}
        messages = []
        for message in conversation.messages:
            calls = tuple(
                self._call(call, owner, labelled_ids if ids else None)
                for call, owner in zip(message.calls, self._call_owners(message), strict=True)
            )
            messages.append(
                message._replace(
                    texts=self._texts(message, names if references else {}),
                    reasoning=message.reasoning and self.text(message.reasoning, message.path),
                    calls=calls,
                    tools=tuple(tools[tool.path] for tool in message.tools),
                    call_id=labelled_ids.get(message.call_id, message.call_id),
                )
            )
        options = conversation.options
        return conversation._replace(
            messages=tuple(messages),
            tools=tuple(tools[tool.path] for tool in conversation.tools),
            options=options._replace(chosen_tool=names.get(options.chosen_tool or "")),
        )

    def tool(self, tool: Tool) -> Tool:
        if tool.definition is None:
            return tool
        definition = self._descriptions(tool.definition, tool.path)
        definition["function"]["name"] = name = self.text(tool.name, tool.path)
        return tool._replace(name=name, definition=definition)

    def text(self, text: str, owner: str) -> str:
        chunks = _TAG.split(text)
        for index in range(0, len(chunks), 2):
            chunk = chunks[index]
            if core := chunk.strip():
                start = len(chunk) - len(chunk.lstrip())
                before, after = chunk[:start], chunk[start + len(core) :]
                opening, closing = self._label(Label(owner, before)), self._label(Label(owner, "", after))
                chunks[index] = f"{before}{opening}{core}{closing}{after}"
        labelled = "".join(chunks)
        if text and len(labelled) == len(text):
            return self._label(Label(owner)) + text + self._label(Label(owner))
        return labelled

    def _label(self, label: Label) -> str:
        self._labels.append(label)
        return f"{self._word}{len(self._labels) - 1}z"

    def _texts(self, message: Message, tool_names: dict[str, str]) -> tuple[str, ...]:
        if message.only_references and tool_names:
            return tuple(tool_names.get(name, name) for name in message.texts)
        return tuple([self._part(text, message.path, tool_names) for text in message.texts])

    def _part(self, text: str, owner: str, tool_names: dict[str, str]) -> str:
        if not isinstance(text, Reference):
            return self.text(text, owner)
        return Reference(tool_names.get(text, text) if tool_names else self.text(text, owner))

    def _call(self, call: Call, owner: str, labelled_ids: dict[str | None, str] | None) -> Call:
        call = call._replace(name=self.text(call.name, owner))
        if labelled_ids is None:
            return call
        labelled_ids[call.id] = self.text(call.id, owner)
        return call._replace(id=labelled_ids[call.id])

    def _descriptions(self, value: Any, owner: str) -> Any:
        """A copy with every description labelled: a format may write any of them before the tool's name."""
        if isinstance(value, list):
            return [self._descriptions(item, owner) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self.text(item, owner)
            if key == "description" and isinstance(item, str)
            else self._descriptions(item, owner)
            for key, item in value.items()
        }

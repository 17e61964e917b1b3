"""A count's parts for people to read: each call and result apart, with its first words and its place."""

import json
from collections.abc import Iterable, Iterator

from tokencount.conversation import Conversation, Json, Message, Tool
from tokencount.dialects.base import nested
from tokencount.explain.parts import Attribution, owned_tokens
from tokencount.explain.paths import call_paths, with_results_apart
from tokencount.pipeline import Layout

KINDS = ("text", "system", "definition", "user", "assistant", "call", "result", "image", "template")
PREVIEW_CHARACTERS = 80


def details(explanation: Attribution, subject: str | Conversation, layout: Layout) -> list[Json]:
    """They add up to the count. Each one's `spans` are its runs of the prompt's tokens, as [start, end]."""
    total = explanation.count.tokens
    if isinstance(subject, str) or layout.arrangement is None:
        whole = {"tokens": total, "spans": [[0, total]] if total else []}
        return [_detail("text", "text", explanation.prompt) | whole]
    arranged = with_results_apart(layout.arrangement.conversation, subject)
    found = {each["path"]: each for each in _described(with_results_apart(subject, subject))}
    found = {each["path"]: each for each in _of_tools(arranged.tools) if each["path"] not in found} | found
    for path, tokens in layout.image_tokens.items():
        found[path]["tokens"] = tokens
    arrangement = layout.arrangement._replace(conversation=arranged)
    for path, owned in owned_tokens(arrangement, explanation.tokens, call_paths):
        if owned and path in found:
            _add_span(found[path], owned)
    rest = total - sum(each["tokens"] for each in found.values())
    return [*found.values(), _detail("template", "template") | {"tokens": rest}]


def _add_span(detail: Json, owned: range) -> None:
    detail["tokens"] += len(owned)
    spans = detail["spans"]
    if spans and spans[-1][1] == owned.start:
        spans[-1][1] = owned.stop
    else:
        spans.append([owned.start, owned.stop])


def _described(conversation: Conversation) -> Iterator[Json]:
    yield from _of_tools(conversation.tools)
    called: dict[str | None, str] = {}  # Ids may come again, and a result answers the latest.
    for message in conversation.messages:
        if message.role == "tool":
            tool = called.get(message.call_id) or message.tool_name or message.name
            yield _detail(message.path, "result", _words(message), tool)
        else:
            yield _detail(message.path, message.role, _words(message))
        for call, path in zip(message.calls, call_paths(message), strict=True):
            called[call.id] = call.name
            arguments = call.arguments_text or json.dumps(call.arguments, ensure_ascii=False)
            yield _detail(path, "call", arguments, call.name)
        yield from (_detail(image.path, "image") for image in message.images)
        yield from _of_tools(message.tools)


def _of_tools(tools: Iterable[Tool]) -> Iterator[Json]:
    for tool in tools:
        description = nested(tool.definition, "function", "description")
        yield _detail(tool.path, "definition", description if isinstance(description, str) else "", tool.name)


def _words(message: Message) -> str:
    return next(filter(str.strip, message.texts), message.reasoning or "")


def _detail(path: str, kind: str, text: str = "", tool: str | None = None) -> Json:
    # A name is cut too, since every result repeats that of its call.
    name = tool and tool[: 4 * PREVIEW_CHARACTERS]
    preview = text.lstrip()[:PREVIEW_CHARACTERS]
    return {"path": path, "kind": kind, "tool": name, "preview": preview, "tokens": 0, "spans": []}

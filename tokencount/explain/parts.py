"""Where a count's tokens go."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tokencount.conversation import Conversation, Json, Tool
from tokencount.encoders.encoder import Tokens
from tokencount.encoders.nfc import composed
from tokencount.explain.labels import CallOwners, under_message
from tokencount.explain.spans import find_spans
from tokencount.hosts import Arrangement
from tokencount.pipeline import Counted, Layout, Pipeline

_TOP_LEVEL_TEXTS = ("system", "instructions")


@dataclass(frozen=True)
class Attribution:
    count: Counted
    parts: list[Json]  # Never negative, and they add up to the count.
    prompt: str
    tokens: Tokens


def explain(model: Pipeline, subject: str | Conversation) -> Attribution:
    return attribute(model, subject, model.lay_out(subject))


def attribute(model: Pipeline, subject: str | Conversation, layout: Layout) -> Attribution:
    prompt = layout.prompt.text
    tokens = model.encoder.tokenize(layout.prompt.segments)
    total = len(tokens.ids) + sum(layout.image_tokens.values())
    if isinstance(subject, str) or layout.arrangement is None:
        parts: list[Json] = [{"path": "text", "tokens": total}]
    else:
        shares = Counter(layout.image_tokens)
        for path, owned in owned_tokens(layout.arrangement, tokens):
            shares[path] += len(owned)
        described = dict(_parts(subject))
        described |= {
            tool.path: _of_tool(tool)
            for tool in layout.arrangement.conversation.tools
            if tool.path not in described
        }
        parts = [{**part, "tokens": shares[path]} for path, part in described.items()]
    parts.append({"path": "template", "tokens": total - sum(part["tokens"] for part in parts)})
    return Attribution(Counted(model.id, total, layout.notes, tokens.fell_back), parts, prompt, tokens)


def _parts(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    """Several messages have one path where a turn holds tool results. The last has the role that was sent."""

    def of_tools(tools: Iterable[Tool]) -> Iterator[tuple[str, Json]]:
        return ((tool.path, _of_tool(tool)) for tool in tools)

    for message in conversation.messages[:1]:
        if message.path in _TOP_LEVEL_TEXTS:
            yield message.path, {"path": message.path}
    yield from of_tools(conversation.tools)
    for message in conversation.messages:
        if message.path not in _TOP_LEVEL_TEXTS:
            yield message.path, {"path": message.path, "role": message.role}
        yield from ((image.path, {"path": image.path}) for image in message.images)
        yield from of_tools(message.tools)


def _of_tool(tool: Tool) -> Json:
    return {"path": tool.path, "name": tool.name}


def owned_tokens(
    arrangement: Arrangement, tokens: Tokens, call_owners: CallOwners = under_message
) -> Iterator[tuple[str, range]]:
    """Paths, each with a run of the prompt's tokens. A token goes to the first span that it overlaps."""
    prompt = arrangement.prompt.text

    def size(text: str) -> int:
        if text.isascii():
            return len(text)
        return len((composed(text) if tokens.composed else text).encode())

    ends = tokens.ends
    position = offset = taken = 0
    for span in find_spans(arrangement.host, arrangement.conversation, prompt, call_owners):
        if span.start == span.end:
            continue
        start = offset + size(prompt[position : span.start])
        position, offset = span.end, start + size(prompt[span.start : span.end])
        first = max(bisect_right(ends, start), taken)
        taken = min(max(bisect_left(ends, offset) + 1, bisect_right(ends, offset), first), len(ends))
        yield span.owner, range(first, taken)

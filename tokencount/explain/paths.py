"""Paths finer than a message's: those of its calls, and of the results that an Anthropic turn holds."""

from collections.abc import Iterator

from tokencount.conversation import Conversation, Message


def call_paths(message: Message) -> list[str]:
    """One for each call. In Responses a call is an item of its own, and has the message's path."""
    if not message.calls:
        return []
    path, sent = message.path, message.sent
    paths = [f"{path}.content[{index}]" for index, _ in _blocks(message, "tool_use")]
    if len(paths) != len(message.calls) and isinstance(sent.get("tool_calls") or [], list):
        paths = [
            f"{path}.tool_calls[{index}]"
            for index, call in enumerate(sent.get("tool_calls") or ())
            if isinstance(call, dict) and call.get("type") in ("function", "custom", None)
        ]
        paths += [f"{path}.function_call"] if sent.get("function_call") else []
    return (paths + [path] * len(message.calls))[: len(message.calls)]


def with_results_apart(conversation: Conversation, as_sent: Conversation) -> Conversation:
    """Each result under its block's path. A host may have arranged `conversation` from `as_sent`."""
    paths = {
        id(block): f"{message.path}.content[{index}]"
        for message in as_sent.messages
        for index, block in _blocks(message, "tool_result")
    }
    return conversation._replace(
        messages=tuple(
            message._replace(path=paths[id(message.sent)]) if id(message.sent) in paths else message
            for message in conversation.messages
        )
    )


def _blocks(message: Message, kind: str) -> Iterator[tuple[int, object]]:
    content = message.sent.get("content")
    for index, block in enumerate(content if isinstance(content, list) else ()):
        if isinstance(block, dict) and block.get("type") == kind:
            yield index, block

"""The rules that hold for every model, between what was sent and what a format lays out."""

from collections.abc import Iterable, Iterator

from tokencount.conversation import Call, Conversation, Image, Json, Message, Tool


def normalise(conversation: Conversation, *, keep_message_tools: bool) -> Conversation:
    """Make whole turns and drop what is empty. No message left means that there is no prompt."""
    messages: Iterable[Message] = conversation.messages
    tools = conversation.tools
    if not keep_message_tools:
        tools = tuple(conversation.all_tools)
        messages = (message._replace(tools=()) if message.tools else message for message in messages)
    turns = tuple(filter(_has_content, _whole_turns(messages)))
    if not turns and definitions(tools):
        turns = (Message("", "user"),)
    return conversation._replace(messages=turns, tools=tools)


def definitions(tools: Iterable[Tool]) -> list[Json]:
    return [tool.definition for tool in tools if tool.definition is not None]


def _has_content(message: Message) -> bool:
    return bool(
        message.texts
        or message.calls
        or message.role == "tool"
        or message.images
        or message.reasoning
        or definitions(message.tools)
    )


def _whole_turns(messages: Iterable[Message]) -> Iterator[Message]:
    turn: list[Message] = []
    for message in messages:
        if turn and not message.continues_turn:
            yield _joined(turn)
            turn = []
        turn.append(message)
    if turn:
        yield _joined(turn)


def _joined(pieces: list[Message]) -> Message:
    if len(pieces) == 1:
        return pieces[0]
    texts: list[str] = []
    images: list[Image] = []
    calls: list[Call] = []
    reasoning = ""
    for piece in pieces:
        texts += piece.texts
        images += piece.images
        calls += piece.calls
        reasoning += piece.reasoning or ""
    return Message(pieces[0].path, "assistant", tuple(texts), tuple(images), reasoning or None, tuple(calls))

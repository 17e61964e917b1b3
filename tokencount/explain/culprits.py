"""Finds the pieces of a request that its dialect notes, by reading less and less of the request.

So the rules stay in the dialects alone, and a plain count pays nothing for recording paths.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tokencount.conversation import Conversation, Json, Note
from tokencount.dialects.base import Dialect, nested
from tokencount.limits import Tally

Notes = frozenset[Note]

_LISTS = ("content", "output", "tool_calls", "tools")  # Of a message, a block or a tool.


class Culprit(NamedTuple):
    note: Note
    path: str
    piece: Any


def read_alone(dialect: Dialect, fields: Json) -> Conversation:
    """A request that holds nothing but these fields."""
    subject = dialect.read({"model": "", dialect.messages_field: [], **fields}, Tally(0), False).subject
    assert isinstance(subject, Conversation)
    return subject


def culprits(dialect: Dialect, body: Json, sought: Notes) -> Iterator[Culprit]:
    def notes_of(fields: Json) -> Notes:
        return read_alone(dialect, fields).notes & sought

    lists = [key for key in (dialect.messages_field, "tools") if isinstance(body.get(key), list)]
    others = [(key, value) for key, value in body.items() if key not in lists and value is not None]
    for index in _noted(others, lambda some: notes_of(dict(some))):
        key, value = others[index]
        yield from (Culprit(note, key, value) for note in sorted(notes_of({key: value})))
    for key in lists:
        yield from _in_list({}, key, body[key], key, notes_of)


def _in_list(
    holder: Json, key: str, items: list[Any], path: str, notes_of: Callable[[Json], Notes]
) -> Iterator[Culprit]:
    """`holder` has had its lists emptied, and `notes_of` reads it in its place in the request."""
    its_own = notes_of(holder)

    def notes_with(some: list[Any]) -> Notes:
        return notes_of({**holder, key: some}) - its_own

    for index in _noted(items, notes_with):
        yield from _in_item(items[index], f"{path}[{index}]", lambda item: notes_with([item]))


def _in_item(item: Any, path: str, notes_of: Callable[[Json], Notes]) -> Iterator[Culprit]:
    lists = [key for key in _LISTS if isinstance(nested(item, key), list)]
    emptied = item | {key: [] for key in lists} if lists else item
    yield from (Culprit(note, path, item) for note in sorted(notes_of(item) & notes_of(emptied)))
    for key in lists:
        yield from _in_list(emptied, key, item[key], f"{path}.{key}", notes_of)


def _noted(items: list[Any], notes_of: Callable[[list[Any]], Notes], first: int = 0) -> Iterator[int]:
    """The places of the items that have notes, by halving."""
    if not items or not notes_of(items):
        return
    if len(items) == 1:
        yield first
        return
    middle = len(items) // 2
    yield from _noted(items[:middle], notes_of, first)
    yield from _noted(items[middle:], notes_of, first + middle)

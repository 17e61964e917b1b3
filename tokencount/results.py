"""What a model's methods return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self


class Count(int):
    """A number of tokens. Its `notes` say how it is not exact, and an exact count has none.

    >>> count = model.count([{"role": "user", "content": [{"type": "input_audio"}]}])
    >>> count.notes
    ('omitted:audio',)
    """

    notes: tuple[str, ...] = ()

    def __new__(cls, tokens: int, notes: Iterable[str] = ()) -> Self:
        count = super().__new__(cls, tokens)
        if notes:
            count.notes = tuple(sorted(map(str, notes)))
        return count


@dataclass(frozen=True)
class Part:
    """A message, a tool or an image under its path in the request, or `template` for all the rest."""

    path: str
    tokens: int
    role: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Explanation:
    tokens: Count
    parts: list[Part]  # Never negative, and they add up to the count.
    prompt: str = field(repr=False)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.tokens.notes


@dataclass(frozen=True)
class Change:
    path: str  # In the request as it came.
    change: str  # `dropped`, `cleared` or `shortened`.


@dataclass(frozen=True)
class Fitted:
    request: Any = field(repr=False)  # Of the kind that was given: a text, a request or messages.
    tokens: Count
    original_tokens: int
    changes: list[Change]

    @property
    def notes(self) -> tuple[str, ...]:
        return self.tokens.notes


@dataclass(frozen=True)
class Difference:
    """The part that holds the first token that differs, and the start of each prompt from there."""

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Comparison:
    before_tokens: Count
    after_tokens: Count
    shared_tokens: int  # The most that a prefix cache could reuse.
    first_difference: Difference | None  # None if that is all of the first prompt.

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(sorted({*self.before_tokens.notes, *self.after_tokens.notes}))

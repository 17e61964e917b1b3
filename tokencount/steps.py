"""Steps that must run in one piece: native code, which no signal cuts short, and loading.

Each is announced, so that a server can move a slow one elsewhere, and not interrupt the others.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from enum import IntEnum, auto


class Step(IntEnum):
    LOAD = auto()  # Of a model. It serves every later request, so it is never refused.
    BRIEF = auto()  # At worst 20 ms.
    SHORT = auto()  # At worst a quarter of a second.
    LONG = auto()
    REFERENCE = auto()  # The reference encoder takes seconds to load, and is 50 times slower.

    @classmethod
    def encoding(cls, characters: int) -> "Step":
        return cls.BRIEF if characters <= 40_000 else cls.SHORT if characters <= 600_000 else cls.LONG


Supervisor = Callable[[Step], AbstractContextManager[object]]

supervisor: ContextVar[Supervisor] = ContextVar("supervisor", default=nullcontext)


def in_one_piece(step: Step) -> AbstractContextManager[object]:
    return supervisor.get()(step)

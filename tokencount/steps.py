"""Steps that must run in one piece: native code, which no signal cuts short, and loading.

Each is announced, so that a server can move a slow one elsewhere, and not interrupt the others.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from enum import Enum, auto


class Step(Enum):
    SHORT = auto()
    LONG = auto()
    REFERENCE = auto()  # Long too: the reference encoder takes seconds to load, and is 50 times slower.
    LOAD = auto()  # Of a model, for every later request.


Supervisor = Callable[[Step], AbstractContextManager[object]]

supervisor: ContextVar[Supervisor] = ContextVar("supervisor", default=nullcontext)


def in_one_piece(step: Step) -> AbstractContextManager[object]:
    return supervisor.get()(step)

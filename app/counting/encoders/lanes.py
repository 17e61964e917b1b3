"""Keeps every tokenizer warm however the traffic is mixed.

fastokens keeps its caches per thread, and for four tokenizers only: a thread that rotates over five spends
3 ms a call on rebuilding them. So a thread serves its first four itself, and each further four get a helper.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakKeyDictionary

Result = TypeVar("Result")

TOKENIZERS_PER_THREAD = 4


class _Lanes(threading.local):
    def __init__(self) -> None:
        self.helper_of: WeakKeyDictionary[object, ThreadPoolExecutor | None] = WeakKeyDictionary()

    def assign(self, tokenizer: object) -> ThreadPoolExecutor | None:
        taken = list(self.helper_of.values())
        with_room = (lane for lane in (None, *taken) if taken.count(lane) < TOKENIZERS_PER_THREAD)
        helper = self.helper_of[tokenizer] = next(with_room, ThreadPoolExecutor(1, "encoder"))
        return helper


_lanes = _Lanes()
os.register_at_fork(after_in_child=lambda: _lanes.helper_of.clear())  # Threads do not survive a fork.


def in_lane(tokenizer: object, work: Callable[[], Result]) -> Result:
    """Run the work on the thread that holds this tokenizer's caches."""
    try:
        helper = _lanes.helper_of[tokenizer]
    except KeyError:
        helper = _lanes.assign(tokenizer)
    return work() if helper is None else helper.submit(work).result()

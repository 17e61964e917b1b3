"""Keeps every tokenizer warm however the traffic is mixed.

fastokens keeps its caches per thread, and for four tokenizers only: a thread that rotates over five spends
3 ms a call on rebuilding them. So the main thread serves its first four itself, and each further four get a
helper. Other threads get none.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakKeyDictionary

Result = TypeVar("Result")

TOKENIZERS_PER_THREAD = 4

_helper_of: WeakKeyDictionary[object, ThreadPoolExecutor | None] = WeakKeyDictionary()
os.register_at_fork(after_in_child=_helper_of.clear)  # Threads do not survive a fork.


def in_lane(tokenizer: object, work: Callable[[], Result]) -> Result:
    """Run the work on the thread that holds this tokenizer's caches."""
    if threading.get_ident() != threading.main_thread().ident:
        return work()
    if tokenizer not in _helper_of:
        taken = list(_helper_of.values())
        with_room = (lane for lane in (None, *taken) if taken.count(lane) < TOKENIZERS_PER_THREAD)
        _helper_of[tokenizer] = next(with_room, ThreadPoolExecutor(1, "encoder"))
    helper = _helper_of[tokenizer]
    return work() if helper is None else helper.submit(work).result()

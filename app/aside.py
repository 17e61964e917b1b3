"""Large bodies are counted on a second thread, one at a time, so that small ones need not wait for them."""

import gc
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

from gevent.lock import Semaphore

Result = TypeVar("Result")

LARGE_BODY_BYTES = 512 * 1024  # The slowest text of this size takes under half a second.


class Aside:
    def __init__(self) -> None:
        self.executor: Executor | None = None  # Only our gunicorn worker supplies one.
        self.running: object | None = None
        # gevent's pool holds a native lock while it waits for a slot, so it must never have to.
        self._turn = Semaphore()

    def run(self, work: Callable[[bytes], Result], body: bytes) -> Result:
        if self.executor is None or len(body) < LARGE_BODY_BYTES:
            return work(body)
        with self._turn:
            outcome = self.executor.submit(self._attempt, work, body).result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _attempt(self, work: Callable[[bytes], Result], body: bytes) -> Result | Exception:
        self.running = object()
        gc.collect()  # Jinja and tracebacks leave cycles, which may hold the last large body.
        try:
            return work(body)
        except Exception as error:
            return error  # gevent would print it, and its text may quote the prompt.
        finally:
            self.running = None


ASIDE = Aside()

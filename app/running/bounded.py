"""Our worker's runner: quick work stays on the event loop, and the rest goes to a child process."""

import multiprocessing
import socket
import time
from contextlib import nullcontext, suppress

import gevent
from gevent.lock import Semaphore

from app.counter import Counter
from app.exceptions import ClientGoneError, TryAgainError
from app.running.child import Child
from app.running.runner import Result, Runner, Sent, Work
from app.running.time_slice import Overrun, TimeSlice
from app.running.waiting import LARGE_BODY_BYTES

IDLE_CHILD_SECONDS = 30  # Then it is ended, which gives its memory back.
_SMALL_BODY_BYTES = 16 * 1024


class BoundedRunner(Runner):
    def __init__(self, counter: Counter, stall_seconds: float) -> None:
        super().__init__(counter)
        self._slice = TimeSlice()
        self._turn = Semaphore()
        self._pause_ends = 0.0
        # Two, so that a short text that needs the reference encoder does not wait for every large body.
        self._for_large, self._for_slow = _Queue(counter, stall_seconds), _Queue(counter, stall_seconds)

    def run(self, work: Work[Result], sent: Sent) -> Result:
        if len(sent.body) >= LARGE_BODY_BYTES:
            return self._for_large.run(work, sent)
        with suppress(Overrun):
            return self._run_on_the_loop(work, sent.body)
        return self._for_slow.run(work, sent)

    def give_way(self) -> None:
        gevent.sleep(0)

    def end_idle_children(self) -> None:
        for queue in self._for_large, self._for_slow:
            if queue.is_long_idle:
                queue.end_child()
        multiprocessing.active_children()  # Reaps them.

    def close(self) -> None:
        for queue in self._for_large, self._for_slow:
            queue.end_child()

    def _run_on_the_loop(self, work: Work[Result], body: bytes) -> Result:
        """Longer bodies take turns with a pause between, so a small one waits for one and not for all."""
        is_small = len(body) < _SMALL_BODY_BYTES
        with nullcontext() if is_small else self._turn:
            if not is_small and (pause := self._pause_ends - time.monotonic()) > 0:
                gevent.sleep(pause)
            started = time.monotonic()
            try:
                return self._slice.run(lambda: work(self.counter, body))
            finally:
                ended = time.monotonic()
                self._pause_ends = ended + (ended - started) / 20


class _Queue:
    """The requests that wait for one child, which is forked on need."""

    def __init__(self, counter: Counter, stall_seconds: float) -> None:
        self._counter, self._stall_seconds = counter, stall_seconds
        self._turn = Semaphore()
        self._child: Child | None = None
        self._idle_since = 0.0

    def run(self, work: Work[Result], sent: Sent) -> Result:
        sent.seat.hold(len(sent.body))
        has_to_wait = self._turn.locked()
        with self._turn:
            if has_to_wait and sent.connection and _has_gone(sent.connection):
                raise ClientGoneError("the client closed its connection while this request waited")
            try:
                return self._fit_child().run(work, sent)
            finally:
                self._idle_since = time.monotonic()

    @property
    def is_long_idle(self) -> bool:
        return not self._turn.locked() and time.monotonic() > self._idle_since + IDLE_CHILD_SECONDS

    def end_child(self) -> None:
        if self._child:
            self._child.end()
            self._child = None

    def _fit_child(self) -> Child:
        if self._child and self._child.is_fit:
            return self._child
        self.end_child()
        try:
            self._child = Child(self._counter, self._stall_seconds)
        except OSError:
            raise TryAgainError("the system has no room for a process to count this request") from None
        return self._child


def _has_gone(connection: socket.socket) -> bool:
    """A plain copy of the socket can look without waiting, and beneath TLS."""
    with socket.fromfd(connection.fileno(), connection.family, connection.type) as plain:
        try:
            return not plain.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

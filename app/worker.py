"""The gunicorn worker. docs/architecture.md says why it is gevent's, and why nothing is patched."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gevent
from gevent import socket
from gevent.threadpool import ThreadPoolExecutor
from gunicorn.workers.ggevent import GeventWorker

from app.aside import ASIDE
from app.memory import Housekeeper

STALL_SECONDS = 60  # For a client that stops in the middle of its body, or of reading the reply.


class Worker(GeventWorker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._idle: dict[gevent.Greenlet[..., Any], gevent.Timeout] = {}
        self._running_at_last_beat: object | None = None
        self._memory = Housekeeper()
        self._is_closing = False

    def patch(self) -> None:
        """Only the listeners become cooperative. Patched threads would undo the encoder's lanes."""
        self.sockets = [
            socket.socket(listener.FAMILY, socket.SOCK_STREAM, fileno=listener.sock.detach())
            for listener in self.sockets
        ]

    def run(self) -> None:
        ASIDE.executor = ThreadPoolExecutor(1)
        super().run()

    def handle_request(self, listener_name: Any, req: Any, sock: Any, addr: Any) -> None:
        sock.settimeout(STALL_SECONDS)
        super().handle_request(listener_name, req, sock, addr)
        sock.settimeout(None)
        gevent.sleep(0)  # A client whose next request is already there must not keep others waiting.

    @contextmanager
    def timeout_ctx(self) -> Iterator[None]:
        """Surrounds the wait for a connection's next request."""
        waiter: Any = gevent.getcurrent()
        with super().timeout_ctx() as self._idle[waiter]:
            try:
                yield
            finally:
                del self._idle[waiter]

    def notify(self) -> None:
        """The heartbeat, about once a second. The master replaces a worker that misses it for too long."""
        running = ASIDE.running
        if running is None or running is not self._running_at_last_beat:
            super().notify()
        self._running_at_last_beat = running
        if running is None:  # Memory that a large count is using would pass for settled.
            self._memory.tidy()
        if self._is_closing:
            # They have had a second to send a last request, and would hold up the exit.
            for waiter, timeout in list(self._idle.items()):
                if self._idle.get(waiter) is timeout:
                    waiter.kill(timeout)
        self._is_closing = not self.alive

"""Running a request's work where it arrived, which is all that a server other than ours offers."""

from collections.abc import Callable
from socket import socket
from typing import NamedTuple, TypeVar

from app.counter import Counter
from app.running.waiting import Seat

Result = TypeVar("Result")
Work = Callable[[Counter, bytes], Result]  # It may be sent to another process, so it must pickle.


class Sent(NamedTuple):
    body: bytes
    seat: Seat
    connection: socket | None
    passes: int  # How many counts' worth of time its route may take.


class Runner:
    def __init__(self, counter: Counter) -> None:
        self.counter = counter

    def run(self, work: Work[Result], sent: Sent) -> Result:
        return work(self.counter, sent.body)

    def give_way(self) -> None:
        """Let other requests go on, in the middle of a long read."""

"""Times contenders against each other, in turns, so that a noisy moment falls on all alike."""

import math
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from app.counting.conversation import Json
from bench.client import Client, encode

Work = TypeVar("Work")
Call = Callable[[], int]  # Does the timed work, and returns a count.

_WARM_UP_ROUNDS = 2


@dataclass(frozen=True)
class Times:
    milliseconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)

    @property
    def p99(self) -> float:
        return sorted(self.milliseconds)[math.ceil(len(self.milliseconds) * 0.99) - 1]

    def __str__(self) -> str:
        return f"{self.median:.4g} ({self.p99:.4g})"


def race(
    new_work: Callable[[], Work],
    contenders: Mapping[str, Callable[[Work], Call]],
    rounds: int,
    *,
    must_agree: bool = True,
) -> dict[str, Times]:
    """Each round has new work. A contender prepares its call before the clock starts."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    order = list(contenders)
    for _ in range(_WARM_UP_ROUNDS + rounds):
        work = new_work()
        counts = {}
        for name in order:
            call = contenders[name](work)
            started = time.perf_counter()
            counts[name] = call()
            times[name].append((time.perf_counter() - started) * 1000)
        if must_agree and len(set(counts.values())) > 1:
            raise SystemExit(f"the counts disagree: {counts}")
        order.append(order.pop(0))
    return {name: Times(each[_WARM_UP_ROUNDS:]) for name, each in times.items()}


def request(client: Client, path: str, body: Json) -> Call:
    data = encode(body)

    def call() -> int:
        reply = client.post(path, data)
        if reply.status != 200:
            raise SystemExit(f"{path} answered {reply.status}: {reply.data[:200]!r}")
        return count_in(reply.json)

    return call


def count_in(reply: dict[str, Any]) -> int:
    if "results" in reply:
        return sum(map(count_in, reply["results"]))
    return int(next(reply[key] for key in ("count", "input_tokens", "tokens") if key in reply))

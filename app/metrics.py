"""Prometheus metrics. Every label comes from a fixed set: routes, statuses, notes and the catalogue's ids."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from typing import Any

from app.counting.conversation import Note
from app.counting.model import Count
from app.models.cache import ModelCache

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


@cache
def share_between_workers() -> None:
    """Give this process and its forks a fresh folder for their metrics. Call it before making any."""
    folder = os.environ[_FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="tokencount-metrics-")
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)


class Metrics:
    def __init__(self, models: ModelCache) -> None:
        # It looks for the shared folder once, when it is first imported.
        from prometheus_client import CollectorRegistry, Counter, Histogram, multiprocess

        self._models = models
        self._registry = own = CollectorRegistry()
        requests = Counter("tokencount_requests", "Requests answered", ["route", "status"], registry=own)
        latency = Histogram(
            "tokencount_request_seconds", "Time to answer", ["route"], buckets=_BUCKETS, registry=own
        )
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)
        self._notes = Counter("tokencount_notes", "Counts that were not exact", ["note"], registry=own)
        self._fallbacks = Counter(
            "tokencount_fallbacks", "Counts that fell back to the reference encoder", ["model"], registry=own
        )
        for note in Note:
            self._notes.labels(note)
        for entry in models.catalogue:
            self._fallbacks.labels(entry.id)
        if _FOLDER_VARIABLE in os.environ:
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)

    def record_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._latency(route).observe(seconds)

    def record_count(self, count: Count) -> None:
        for note in count.notes:
            self._notes.labels(note).inc()
        if count.fell_back:
            self._fallbacks.labels(count.model_id).inc()

    def exposition(self) -> bytes:
        from prometheus_client import generate_latest
        from prometheus_client.core import GaugeMetricFamily

        ready = GaugeMetricFamily("tokencount_model_ready", "Whether the model can count", labels=["model"])
        for entry in self._models.catalogue:
            ready.add_metric([entry.id], self._models.is_ready(entry))
        return generate_latest(_Collected([*self._registry.collect(), ready]))


class _Collected(list[Any]):
    def collect(self) -> list[Any]:
        return self

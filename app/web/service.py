"""What one application holds, and how a request reaches it."""

from dataclasses import dataclass, field
from typing import cast

from flask import Flask, current_app

from app.counter import Counter
from app.keys import KeyRing
from app.running.runner import Runner
from app.running.waiting import WaitingRoom
from app.settings import Settings
from app.web.metrics import Metrics
from tokencount.models.cache import ModelCache

_EXTENSION = "tokencount"


@dataclass
class Service:
    settings: Settings
    keys: KeyRing
    models: ModelCache
    counter: Counter
    metrics: Metrics
    runner: Runner  # Our worker puts its own here.
    waiting_room: WaitingRoom = field(default_factory=WaitingRoom)

    def attach(self, app: Flask) -> None:
        app.extensions[_EXTENSION] = self


def service_of(app: Flask = current_app) -> Service:
    return cast(Service, app.extensions[_EXTENSION])

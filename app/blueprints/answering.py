"""What the counting endpoints share."""

from collections.abc import Callable
from functools import partial

from flask import Response, g, jsonify

from app.aside import ASIDE
from app.counter import Answer
from app.schemas.base import Dialect
from app.service import service_of


def answer(work: Callable[[bytes], Answer]) -> Response:
    exchange = g.exchange
    reply, exchange.counts = ASIDE.run(work, exchange.body)
    response = jsonify(reply)
    if notes := {note for count in exchange.counts for note in count.notes}:
        response.headers["X-Count-Notes"] = ",".join(sorted(notes))
    return response


def count(dialect: Dialect) -> Response:
    return answer(partial(service_of().counter.count, dialect))

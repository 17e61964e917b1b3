"""What the counting endpoints share."""

import json
from collections.abc import Callable
from functools import partial

from flask import Response, g, request

from app.counter import Answer, Counter
from app.running.runner import Sent, Work
from app.web.bodies import read_body
from app.web.service import service_of
from tokencount.dialects.base import Dialect
from tokencount.dialects.table import DIALECTS
from tokencount.pipeline import Count

_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def answer(work: Work[Answer], passes: int = 1) -> Response:
    service = service_of()
    with service.waiting_room.seat() as seat:
        body = read_body(request, seat, service.runner)
        sent = Sent(body, seat, request.environ.get("gunicorn.socket"), passes)
        reply, g.exchange.counts = service.runner.run(partial(_written, work), sent)
    response = Response(reply, mimetype="application/json")
    if notes := {note for count in g.exchange.counts for note in count.notes}:
        response.headers["X-Count-Notes"] = ",".join(sorted(notes))
    return response


def answer_in(
    dialect: Dialect, method: Callable[[Counter, Dialect, bytes], Answer], passes: int = 1
) -> Response:
    return answer(partial(_in_dialect, method, dialect.name), passes)


def count(dialect: Dialect) -> Response:
    return answer_in(dialect, Counter.count)


def _in_dialect(
    method: Callable[[Counter, Dialect, bytes], Answer], name: str, counter: Counter, body: bytes
) -> Answer:
    return method(counter, DIALECTS[name], body)


def _written(work: Work[Answer], counter: Counter, body: bytes) -> tuple[bytes, list[Count]]:
    """Writing a long reply is part of the work."""
    reply, counts = work(counter, body)
    return _compact_json(reply).encode() + b"\n", counts

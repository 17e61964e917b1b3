"""What happens around every request: the key before, the record after."""

import logging
import re
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from flask import Flask, Request, Response, g, request

from app.exceptions import AuthenticationError
from app.web.bodies import drain
from app.web.metrics import Metrics
from app.web.service import Service, service_of
from tokencount.pipeline import Count

logger = logging.getLogger(__name__)

View = TypeVar("View", bound=Callable[..., Any])

_PROXY_REQUEST_ID = re.compile(r"[\w-]{8,64}", flags=re.ASCII)
_public_views: set[Callable[..., Any]] = set()


@dataclass(slots=True)
class Exchange:
    """What is known of the request in hand. It lives in `g.exchange`."""

    id: str
    started: float
    counts: Sequence[Count] = ()


def install(app: Flask) -> None:
    service = service_of(app)
    app.before_request(partial(_admit, service, app.view_functions))
    app.after_request(partial(_conclude, service))


def public(view: View) -> View:
    """Every other view needs a key."""
    _public_views.add(view)
    return view


def _admit(service: Service, views: Mapping[str, Callable[..., Any]]) -> None:
    sent: Request = request._get_current_object()  # type: ignore[attr-defined]
    g.exchange = Exchange(_request_id(sent, service.settings.proxy_hops), time.perf_counter())
    if sent.url_rule is None or views[sent.url_rule.endpoint] in _public_views:
        return
    keys = list(_offered_keys(sent))
    if not any(map(service.keys.accepts, keys)):
        raise AuthenticationError("Invalid API key" if keys else "Missing authentication")


def _request_id(sent: Request, proxy_hops: int) -> str:
    given = sent.environ.get("HTTP_X_REQUEST_ID", "")
    return given if proxy_hops and _PROXY_REQUEST_ID.fullmatch(given) else f"req_{secrets.token_hex(12)}"


def _offered_keys(sent: Request) -> Iterator[bytes]:
    """A proxy may add a header of its own, which the server joins to the client's with a comma."""
    for credentials in sent.environ.get("HTTP_AUTHORIZATION", "").encode("latin-1", "replace").split(b","):
        scheme, _, key = credentials.strip().partition(b" ")
        if scheme.lower() == b"bearer" and key:
            yield key.strip()
    keys = sent.environ.get("HTTP_X_API_KEY", "").encode("latin-1", "replace").split(b",")
    yield from filter(None, map(bytes.strip, keys))


def _conclude(service: Service, reply: Response) -> Response:
    sent: Request = request._get_current_object()  # type: ignore[attr-defined]
    exchange: Exchange = g.exchange
    reply.headers.add("request-id", exchange.id)
    reply.headers.add("x-request-id", exchange.id)
    reply.call_on_close(partial(_record, service.metrics, exchange, sent, reply.status_code))
    if sent.content_length or "HTTP_TRANSFER_ENCODING" in sent.environ:
        reply.call_on_close(partial(drain, sent, service.runner))
    return reply


def _record(metrics: Metrics, exchange: Exchange, sent: Request, status: int) -> None:
    """Runs once the reply has gone, so that the sender need not wait for it."""
    seconds = time.perf_counter() - exchange.started
    # The route is its pattern, and the model is the catalogue's id: nothing here is the sender's text.
    route = sent.url_rule.rule if sent.url_rule else "unmatched"
    metrics.record_request(route, status, seconds)
    for count in exchange.counts:
        metrics.record_count(count)
    fields = {
        "request_id": exchange.id,
        "client": sent.remote_addr,
        "route": route,
        "status": status,
        "ms": round(seconds * 1000, 2),
        "model": exchange.counts[0].model_id if len(exchange.counts) == 1 else None,
    }
    logger.info("request", extra={"fields": fields})

"""What happens around every request: the key before, and the id and the record after."""

import hashlib
import logging
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from flask import Flask, Response, current_app, g, request

from app.exceptions import AuthenticationError
from app.web.bodies import Upload
from app.web.metrics import Metrics
from app.web.routes import CountedReply
from app.web.service import Service, service_of
from tokencount.conversation import Json
from tokencount.pipeline import Counted

logger = logging.getLogger(__name__)

_PROXY_REQUEST_ID = re.compile(r"[\w-]{8,64}", flags=re.ASCII)


def install(app: Flask) -> None:
    service = service_of(app)
    app.before_request(partial(_admit, service))
    app.after_request(partial(_conclude, service))


def _admit(service: Service) -> None:
    environ, endpoint = request.environ, request.endpoint
    g.request_id, g.started = _request_id(environ, service.settings.proxy_hops), time.perf_counter()
    if endpoint is None or hasattr(current_app.view_functions[endpoint], "is_public"):
        return
    keys = list(_offered_keys(environ))
    accepted = [key for key in keys if service.keys.accepts(key)]
    if not accepted:
        raise AuthenticationError("Invalid API key" if keys else "Missing authentication")
    g.caller = hashlib.sha256(b",".join(accepted)).digest()  # A proxy's own key may stand beside a client's.


def _request_id(environ: Mapping[str, str], proxy_hops: int) -> str:
    given = environ.get("HTTP_X_REQUEST_ID", "")
    return given if proxy_hops and _PROXY_REQUEST_ID.fullmatch(given) else f"req_{secrets.token_hex(12)}"


def _offered_keys(environ: Mapping[str, str]) -> Iterator[bytes]:
    """A proxy may add a header of its own, which the server joins to the client's with a comma."""
    for credentials in environ.get("HTTP_AUTHORIZATION", "").encode("latin-1", "replace").split(b","):
        scheme, _, key = credentials.strip().partition(b" ")
        if scheme.lower() == b"bearer" and key:
            yield key.strip()
    keys = environ.get("HTTP_X_API_KEY", "").encode("latin-1", "replace").split(b",")
    yield from filter(None, map(bytes.strip, keys))


def _conclude(service: Service, reply: Response) -> Response:
    request_id, rule = g.request_id, request.url_rule
    reply.headers.add("request-id", request_id)
    reply.headers.add("x-request-id", request_id)
    # The route is its pattern, and the model is the catalogue's id: nothing here is the sender's text.
    fields = {
        "request_id": request_id,
        "client": request.remote_addr,
        "route": rule.rule if rule else "unmatched",
        "status": reply.status_code,
    }
    counts = reply.counts if isinstance(reply, CountedReply) else ()
    reply.call_on_close(partial(_record, service.metrics, fields, g.started, counts))
    if not isinstance(reply, CountedReply) and (
        request.content_length or "Transfer-Encoding" in request.headers
    ):
        reply.call_on_close(Upload(request, service.runner).drain)
    return reply


def _record(metrics: Metrics, fields: Json, started: float, counts: Sequence[Counted]) -> None:
    """Runs once the reply has gone, so that the sender need not wait for it."""
    seconds = time.perf_counter() - started
    metrics.record_request(fields["route"], fields["status"], seconds)
    for count in counts:
        metrics.record_count(count)
    model = counts[0].model_id if len(counts) == 1 else None
    logger.info("request", extra={"fields": fields | {"ms": round(seconds * 1000, 2), "model": model}})

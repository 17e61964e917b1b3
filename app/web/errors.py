"""Every failure becomes a reply here."""

import logging

from flask import Flask, Response, g, jsonify, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from app.exceptions import CrashError, ModelUnavailableError, RequestError, TryAgainError
from tokencount.conversation import Json

logger = logging.getLogger(__name__)


def install(app: Flask) -> None:
    app.register_error_handler(RequestError, _refusal)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _crash)


def _refusal(error: RequestError) -> Response:
    reply = _reply(error.status, error.as_json(), error.in_endpoint_shape)
    if isinstance(error, ModelUnavailableError):
        reply.headers["x-should-retry"] = "false"  # Files do not appear within an SDK's seconds of retrying.
    elif isinstance(error, TryAgainError):
        reply.headers["Retry-After"] = "1"  # Claude Code waits out a longer one several times over.
    elif error.status == 401:
        reply.headers["WWW-Authenticate"] = "Bearer"
    return reply


def _http_error(error: HTTPException) -> Response:
    kind = "not_found_error" if error.code == 404 else "invalid_request_error"
    reply = _reply(error.code or 500, {"type": kind, "message": error.description}, in_endpoint_shape=True)
    if isinstance(error, MethodNotAllowed):
        reply.allow.update(error.valid_methods or ())
    return reply


def _crash(error: Exception) -> Response:
    kind, where = CrashError.of(error).args
    fields = {"request_id": g.request_id, "exception": kind, "traceback": where}
    logger.error("crash", extra={"fields": fields})
    return _reply(500, {"type": "api_error", "message": "internal error"}, in_endpoint_shape=True)


def _reply(status: int, error: Json, in_endpoint_shape: bool) -> Response:
    is_anthropic = in_endpoint_shape and request.path.startswith("/v1/messages")
    reply = jsonify({"type": "error", "error": error} if is_anthropic else {"error": error})
    reply.status_code = status
    return reply

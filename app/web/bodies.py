"""Reads a request's body, within the limits on its size and on all that is waiting."""

import io
import time
from collections.abc import Iterator
from contextlib import suppress

from flask import Request

from app.exceptions import MediaTypeError, RequestError, TooLargeError
from app.running.runner import Runner
from app.running.waiting import LARGE_BODY_BYTES, Seat
from tokencount.limits import MAX_BODY_BYTES

_CHUNKED_READ_BYTES = 16 * 1024  # Each byte may come as a chunk of its own, which is slow to parse.
_DRAIN_SECONDS = 30


def read_body(request: Request, seat: Seat, runner: Runner) -> bytes:
    if not request.is_json:
        raise MediaTypeError("Expected request with `Content-Type: application/json`")
    _check_size(request.content_length or 0)
    body = io.BytesIO()
    for piece in _pieces(request, runner):
        body.write(piece)
        _check_size(body.tell())  # Flask's own limit would cut a chunked body short without a word.
        if body.tell() > LARGE_BODY_BYTES:
            seat.hold(body.tell())
    return body.getvalue()


def drain(request: Request, runner: Runner) -> None:
    """Closing a socket with unread data resets it, and the sender then never sees the reply."""
    deadline = time.monotonic() + _DRAIN_SECONDS
    with suppress(RequestError):
        for _ in _pieces(request, runner):
            if time.monotonic() > deadline:
                return


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"the request body is over the limit of {MAX_BODY_BYTES >> 20} MiB")


def _pieces(request: Request, runner: Runner) -> Iterator[bytes]:
    size = _CHUNKED_READ_BYTES if request.content_length is None else LARGE_BODY_BYTES
    try:
        while piece := request.stream.read(size):
            yield piece
            if len(piece) == size:
                runner.give_way()
    except Exception:  # Each server has its own types for these.
        raise RequestError("the request body was cut off, stalled or badly chunked") from None

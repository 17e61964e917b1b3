"""Reads and unpacks a request's body, within the limits on its size and on all that is waiting."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from flask import Request

from app.exceptions import MediaTypeError, RequestError, TooLargeError
from app.running.runner import Runner
from app.running.waiting import LARGE_BODY_BYTES, Seat
from app.web.packed import ENCODINGS, NotPackedError, unpack
from tokencount.limits import MAX_BODY_BYTES

_CHUNKED_READ_BYTES = 16 * 1024  # Each byte may come as a chunk of its own, which is slow to parse.
_DRAIN_SECONDS = 30
_LONGEST_ECHO = 100
_NOT_JSON = "Failed to parse the request body as JSON"


class Body(NamedTuple):
    data: bytes
    doubt: str = ""  # Why it was not unpacked, though it has a Content-Encoding.

    @contextmanager
    def naming_its_encoding(self) -> Iterator[None]:
        """Only parsing shows whether the header mattered: a proxy may have unpacked the body and kept it."""
        try:
            yield
        except RequestError as error:
            # JSON that is merely too deep fails a whole batch, and is no fault of the encoding.
            if self.doubt and str(error).startswith(_NOT_JSON) and not error.fails_whole_batch:
                raise RequestError(f"{error}; {self.doubt}") from None
            raise


def read_body(request: Request, seat: Seat, runner: Runner) -> Body:
    if not request.is_json:
        raise MediaTypeError("Expected request with `Content-Type: application/json`")
    data = _received(Upload(request, runner), seat)
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if not encoding:
        return Body(data)
    header = f"`Content-Encoding: {encoding[:_LONGEST_ECHO]}`"
    if encoding not in ENCODINGS:
        return Body(data, f"{header} was ignored, since only {' and '.join(ENCODINGS)} are unpacked")
    try:
        return Body(_unpacked(data, encoding, seat, runner))
    except NotPackedError as error:
        return Body(data, f"it has {header}, but does not unpack: {error}")


def _unpacked(packed: bytes, encoding: str, seat: Seat, runner: Runner) -> bytes:
    body = io.BytesIO()
    for step, piece in enumerate(unpack(packed, encoding)):
        body.write(piece)
        _check_size(body.tell())
        if body.tell() > LARGE_BODY_BYTES:
            seat.hold(len(packed) + 2 * body.tell())  # The decompressor's window may hold all of it again.
        if step:
            runner.give_way()
    return body.getvalue()


def _received(upload: "Upload", seat: Seat) -> bytes:
    _check_size(upload.length or 0)
    body = io.BytesIO()
    for piece in upload:
        body.write(piece)
        _check_size(body.tell())  # Flask's own limit would cut a chunked body short without a word.
        if body.tell() > LARGE_BODY_BYTES:
            seat.hold(body.tell())
    return body.getvalue()


class Upload:
    """What is left of a body, piece by piece. It can be read after its request has been answered."""

    def __init__(self, request: Request, runner: Runner) -> None:
        self.length = request.content_length
        self._stream, self._runner = request.stream, runner

    def __iter__(self) -> Iterator[bytes]:
        size = _CHUNKED_READ_BYTES if self.length is None else LARGE_BODY_BYTES
        try:
            while piece := self._stream.read(size):
                yield piece
                if len(piece) == size:
                    self._runner.give_way()
        except Exception:  # Each server has its own types for these.
            raise RequestError("the request body was cut off, stalled or badly chunked") from None

    def drain(self) -> None:
        """Closing a socket with unread data resets it, and the sender then never sees the reply."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        with suppress(RequestError):
            for _ in self:
                if time.monotonic() > deadline:
                    return


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"the request body is over the limit of {MAX_BODY_BYTES >> 20} MiB")

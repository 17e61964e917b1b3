"""Reads what `tokencount count` is given: files, folders and standard input, as texts or as requests."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from tokencount.errors import RequestError, TooLargeError
from tokencount.limits import MAX_BODY_BYTES

STANDARD_INPUT = "-"


class Body(NamedTuple):
    line: int
    data: bytes
    is_line: bool  # Of JSON Lines, rather than the whole file.


def each_path(names: Iterable[str]) -> Iterator[str]:
    """Folders are walked, without their hidden files and folders."""
    for name in names:
        if name == STANDARD_INPUT or not Path(name).is_dir():
            yield name
            continue
        unreadable: list[OSError] = []
        for folder, folders, files in os.walk(name, onerror=unreadable.append):
            folders[:] = sorted(_visible(folders))
            paths = (Path(folder, file) for file in sorted(_visible(files)))
            yield from (str(path) for path in paths if not (path.is_fifo() or path.is_socket()))
        yield from (error.filename for error in unreadable)  # Opening one reports why.


def whole(file: IO[bytes]) -> Iterator[Body]:
    yield Body(1, file.read(MAX_BODY_BYTES + 1), is_line=False)


def requests(file: IO[bytes]) -> Iterator[Body]:
    """JSON Lines if the first line is a whole value, and otherwise one body. One line is held at a time."""
    is_first = True
    for number, line in enumerate(_lines(file), start=1):
        if not line.removeprefix(b"\xef\xbb\xbf").strip():
            continue
        if is_first and not _is_whole_value(line):
            # Blank lines keep the parser's line numbers true.
            yield Body(number, b"\n" * (number - 1) + line + file.read(MAX_BODY_BYTES + 1), is_line=False)
            return
        is_first = False
        yield Body(number, line.rstrip(b"\r\n"), is_line=True)


def decode(data: bytes) -> str:
    if len(data) > MAX_BODY_BYTES:
        raise TooLargeError(f"over the limit of {MAX_BODY_BYTES >> 20} MiB for one text or request")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RequestError(f"not UTF-8 at byte {error.start}; save it as UTF-8") from None


def _visible(names: list[str]) -> Iterator[str]:
    return (name for name in names if not name.startswith("."))


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    """A line over the limit is cut just past it, and the rest of it is skipped."""
    read_line = partial(file.readline, MAX_BODY_BYTES + len(b"\r\n"))
    for line in iter(read_line, b""):
        yield line
        while line and not line.endswith(b"\n"):
            line = read_line()


def _is_whole_value(line: bytes) -> bool:
    """A line that is wrong before its end is no opening of a longer body either: it fails as a line."""
    try:
        text = line.decode("utf-8-sig").rstrip()
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.pos < len(text)
    except UnicodeDecodeError:
        return False
    except (RecursionError, ValueError):
        pass
    return True

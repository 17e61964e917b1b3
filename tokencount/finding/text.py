"""The JSON values in a text, wherever they start and however a shell or a logger has quoted them."""

import codecs
import json
import re
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

MAX_VALUE_CHARACTERS = 256 * 1024 * 1024  # An export may hold many requests in one value.
_MOST_FALSE_STARTS = 100  # On one line.

_START = re.compile(
    r"""
      \{\s*(?:"|$) | \[\s*(?:[{\[]|$) | ^\s*\[\s*\]\s*$   # An object, or an array of them.
    | "(?=\s*\[?\s*\{(?:\s|\\[nrt])*\\")                  # A string that holds one.
    | (?P<escaped>[$b]'(?=\s*[{\[]))                      # As bash and Python's bytes quote it.
    | (?P<carets>\^"(?=\^?[{\[]))                         # As Windows' cmd does.
    """,
    re.VERBOSE,
)
_ESCAPED = re.compile(r"[$b]'((?:[^'\\]++|\\.)*+)'", re.DOTALL)
_ESCAPE = re.compile(rb"\\u([0-9a-fA-F]{4})|\\(?:x[0-9a-fA-F]{2}|[0-7]{1,3}|['\"\\abfnrtv])")
_CARETS = re.compile(r'\^"(?:[^^]++|\^\\\^.|\^[^"])*+\^"', re.DOTALL)
_SHELL_WORD = re.compile(r"""(?:'[^']*+'|"'"|\\')++""")
_LIKE_A_REQUEST = re.compile(
    r"""\bmessages\\?["']?\s*:\s*\[\s*(?:\{|$)
    | \brole\\?["']?\s*:\s*\\?["'](?:system|developer|user|assistant|tool)\b
    | \bmodel\\?["']?\s*:\s*\\?["'].{0,200}?\b(?:input|instructions)\\?["']?\s*:""",
    re.VERBOSE | re.DOTALL,
)
_decode = json.JSONDecoder().raw_decode


class Unreadable(NamedTuple):
    """Stands in for a line that is no text."""

    message: str


class Value(NamedTuple):
    line: int
    data: Any
    starts_line: bool
    characters: int


class Broken(NamedTuple):
    line: int
    message: str


def resembles_request(text: str) -> bool:
    return _LIKE_A_REQUEST.search(text) is not None


def values_in(lines: Iterable[str | Unreadable]) -> Iterator[Value | Broken]:
    """Lines keep their ends."""
    source = _Lines(lines)
    while (line := source.take()) is not None:
        if isinstance(line, Unreadable):
            yield Broken(source.number, line.message)
            continue
        first = source.number
        for each in _on_line(line, source):
            yield each
            if isinstance(each, Broken):
                source.skip_inside(line, first)


class _Lines:
    """A stream that can be read ahead, for a value that goes on past its first line."""

    def __init__(self, lines: Iterable[str | Unreadable]) -> None:
        self._lines = iter(lines)
        self._ahead: deque[str | Unreadable] = deque()
        self.number = 0

    def take(self) -> str | Unreadable | None:
        self.number += 1
        return self._ahead.popleft() if self._ahead else next(self._lines, None)

    def peek(self, characters: int) -> str:
        """The next whole lines, of at least so many characters if there are."""
        lines, size = [], 0
        for line in self._from_here():
            if isinstance(line, Unreadable) or size >= characters:
                break
            lines.append(line)
            size += len(line)
        return "".join(lines)

    def pass_over(self, characters: int) -> str:
        """What is left of the line in which so many of the next characters end."""
        while isinstance(line := self.take(), str) and len(line) < characters:
            characters -= len(line)
        return line[characters:] if isinstance(line, str) else ""

    def skip_inside(self, line: str, number: int) -> None:
        """Lines that are indented under a broken one are its parts, and a part of a request is none."""
        while number == self.number and (inner := self.peek(1)):
            if (
                inner.strip()
                and _indent(inner) <= _indent(line)
                and not inner.lstrip().startswith(("}", "]"))
            ):
                return
            self.take()
            number += 1

    def _from_here(self) -> Iterator[str | Unreadable]:
        yield from self._ahead
        for line in self._lines:
            self._ahead.append(line)
            yield line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _on_line(line: str, source: _Lines) -> Iterator[Value | Broken]:
    position = unread = false_starts = 0
    passed_over, is_first = [], True
    while false_starts < _MOST_FALSE_STARTS and (start := _START.search(line, position)):
        number, starts_line = source.number, is_first and not line[: start.start()].strip()
        is_first = False
        try:
            data, end = _read(line, start, source)
        except (ValueError, RecursionError) as error:
            opening = line[start.start() :] + ("" if line[start.end() :].strip() else source.peek(200))
            if starts_line or resembles_request(opening):
                yield Broken(number, f"cannot be read as JSON: {getattr(error, 'msg', error)}")
                return
            position, false_starts = start.end(), false_starts + 1
            continue
        passed_over.append(line[unread : start.start()])
        if resembles_request("".join(passed_over[-2:])):
            break  # What follows is a part of something that cannot be read.
        yield Value(number, data, starts_line, end - start.start())
        line, position = (line, end) if end <= len(line) else (source.pass_over(end - len(line)), 0)
        unread = position
    rest = "".join(passed_over) + line[unread:]
    if resembles_request(rest) or ('":' in rest and rest.rstrip().endswith("}") and "{" not in rest):
        yield Broken(source.number, "looks like a request, but is not whole JSON")


def _read(line: str, start: re.Match[str], source: _Lines) -> tuple[Any, int]:
    """The value that starts here, and its end, counted from the start of the line."""
    if start["escaped"]:
        return _reading_on(line, source, lambda text: _unquoted(_ESCAPED, _unescaped, text, start.start()))
    if start["carets"]:
        return _reading_on(
            line, source, lambda text: _unquoted(_CARETS, _without_carets, text, start.start())
        )
    opening = start.start() + _indent(start[0])
    try:
        return _reading_on(line, source, lambda text: _decode(text, opening))
    except ValueError:
        if line[opening - 1 : opening] != "'":
            raise
    return _reading_on(line, source, lambda text: _unquoted(_SHELL_WORD, _as_one_word, text, opening - 1))


def _reading_on(line: str, source: _Lines, read: Callable[[str], tuple[Any, int]]) -> tuple[Any, int]:
    """Twice as much is looked at each time that the text runs out before the value does."""
    text = line
    while True:
        try:
            return read(text)
        except json.JSONDecodeError as error:
            if text[error.pos :].strip() or len(longer := line + source.peek(2 * len(text))) == len(text):
                raise
            if len(text) > MAX_VALUE_CHARACTERS:
                raise ValueError(f"it is over the limit of {MAX_VALUE_CHARACTERS >> 20} MiB") from None
            text = longer


def _unquoted(
    quoting: re.Pattern[str], unquote: Callable[[re.Match[str]], str], text: str, start: int
) -> tuple[Any, int]:
    word = quoting.match(text, start)
    if word is None or text.startswith("'", word.end()):
        raise json.JSONDecodeError("its quotation has no end", text, len(text))
    try:
        return json.loads(unquote(word)), word.end()
    except json.JSONDecodeError as error:
        raise ValueError(error.msg) from None


def _as_one_word(word: re.Match[str]) -> str:
    return "".join(shlex.split(word[0]))


def _without_carets(word: re.Match[str]) -> str:
    return str(json.loads(re.sub(r"\^(?:\r?\n)?(.)", r"\1", word[0], flags=re.DOTALL), strict=False))


def _unescaped(word: re.Match[str]) -> str:
    """Escapes stand for bytes of UTF-8, but `\\u` for a character."""

    def meaning(escape: re.Match[bytes]) -> bytes:
        character = codecs.decode(escape[0], "unicode_escape")
        return character.encode("utf-8" if escape[1] else "latin-1", "surrogatepass")

    return _ESCAPE.sub(meaning, word[1].encode()).decode("utf-8", "surrogatepass")

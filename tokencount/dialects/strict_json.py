"""Parses JSON within the nesting limit, with every lone surrogate made U+FFFD."""

import json
import re
from typing import Any, NoReturn

from tokencount.conversation import Json
from tokencount.errors import RequestError
from tokencount.limits import JSON_VALUES, MAX_NESTING

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
# Escaped backslashes and whole pairs are matched only so that they are skipped.
_SURROGATE = re.compile(
    r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>\\ud[89a-f]\w\w|[\ud800-\udfff])", flags=re.IGNORECASE
)


def parse_body(body: bytes | str) -> Any:
    try:
        text = body if isinstance(body, str) else body.decode(json.detect_encoding(body), "surrogatepass")
        check_values(text)
        value = _decode(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise RequestError(f"Failed to parse the request body as JSON: {error}") from None
    del text  # With one emoji in it, it takes four bytes a character.
    return checked(value)


def checked(value: Any) -> Any:
    """A parsed value within the nesting limit, with whole characters."""
    if _inspect(value):
        return json.loads(_without_lone_surrogates(json.dumps(value, ensure_ascii=False)))
    return value


def parse_arguments(text: str) -> tuple[Json | None, str]:
    """A call's arguments, or None if they are no JSON object, and their text."""
    try:
        value = _decode(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        return None, text
    if _inspect(value):
        return parse_arguments(_without_lone_surrogates(text))
    return value if isinstance(value, dict) else None, text


def count_values(text: str) -> int:
    """The values in a JSON text, found without building them."""
    structure = _STRING.sub("0", text)
    return 1 + sum(map(structure.count, ",[{")) - structure.count("[]") - structure.count("{}")


def check_values(text: str) -> None:
    # A value takes two characters, and follows one of these three. Strings may hold them too.
    if len(text) > 2 * JSON_VALUES.most and sum(map(text.count, ",[{")) >= JSON_VALUES.most:
        JSON_VALUES.check(count_values(text))


def _too_deep() -> RequestError:
    problem = f"Failed to parse the request body as JSON: nested deeper than {MAX_NESTING} levels"
    return RequestError(problem, fails_whole_batch=True)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode


def _inspect(value: Any) -> bool:
    """Refuse deep nesting, and say whether any string holds a lone surrogate."""
    has_surrogate = False
    level = [value]
    depth = 0
    while level:
        inner: list[Any] = []
        depth += 1
        for item in level:
            kind = type(item)
            if kind is str:
                if not (item.isascii() or has_surrogate):
                    has_surrogate = not _is_encodable(item)
            elif kind is dict or kind is list:
                if depth > MAX_NESTING:
                    raise _too_deep()
                inner += item
                if kind is dict:
                    inner += item.values()
        level = inner
    return has_surrogate


def _is_encodable(text: str) -> bool:
    try:
        text.encode("utf-16")  # Twice as fast as UTF-8.
    except UnicodeEncodeError:
        return False
    return True


def _without_lone_surrogates(json_text: str) -> str:
    return _SURROGATE.sub(lambda match: "\ufffd" if match["lone"] else match[0], json_text)

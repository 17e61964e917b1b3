"""Unicode's form NFC, in linear time."""

import re
import unicodedata
from functools import cache, partial

_decomposed = partial(unicodedata.normalize, "NFD")


def composed(text: str) -> str:
    """Python puts a run of combining marks in order by insertion, so long runs are sorted beforehand."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _long_run_of_marks().sub(_in_order, text))


@cache
def _long_run_of_marks() -> re.Pattern[str]:
    characters = map(chr, range(0x20000))  # Later planes have no combining marks.
    return re.compile(
        f"[{''.join(c for c in characters if unicodedata.combining(_decomposed(c)[0]))}]{{32,}}"
    )


def _in_order(run: re.Match[str]) -> str:
    return "".join(sorted("".join(map(_decomposed, run[0])), key=unicodedata.combining))

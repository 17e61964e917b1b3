"""Long runs of whitespace or of anything else. They are slow to encode, and Kimi cuts them."""

import re
from collections.abc import Iterator

LONG_RUN = 25_000

_RUN = re.compile(r"\s+|\S+")  # `\s` is exactly `str.isspace`.
# Wherever a long run starts, it goes on for a full stride after some multiple of the stride.
_STRIDE = LONG_RUN // 2


def long_runs(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each run over `LONG_RUN` characters, found without reading ordinary text."""
    probe = 0
    while probe < len(text) - _STRIDE:
        end = _run_end(text, probe)
        if end - probe >= _STRIDE:
            behind = text[max(probe - _STRIDE, 0) : probe + 1][::-1]
            start = probe + 1 - _run_end(behind, 0)
            if end - start > LONG_RUN:
                yield start, end
        probe = -(-end // _STRIDE) * _STRIDE


def _run_end(text: str, start: int) -> int:
    run = _RUN.match(text, start)
    return run.end() if run else start

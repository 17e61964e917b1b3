"""Returns freed memory to the system."""

import ctypes
import time

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it.

SECONDS_BETWEEN_RELEASES = 15


def release_freed_memory() -> None:
    """glibc keeps what is freed: 160 MB after a vocabulary loads, and more as the encoder's caches grow."""
    if _malloc_trim:
        _malloc_trim(0)


class Housekeeper:
    """Releases seldom, since the next large request pays a third more to get its pages back."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def tidy(self) -> None:
        if time.monotonic() - self._last > SECONDS_BETWEEN_RELEASES:
            release_freed_memory()
            self._last = time.monotonic()

"""Returns freed memory to the system."""

import ctypes
import mmap
import time
from pathlib import Path

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it.

SECONDS_BETWEEN_LOOKS = 2
SPARE_BYTES = 64_000_000  # Room for the largest `text`, which would pay a third more to get its pages back.


def release_freed_memory() -> None:
    """glibc keeps what is freed: 160 MB after a vocabulary loads, and more as the encoder's caches grow."""
    if _malloc_trim:
        _malloc_trim(0)


class Housekeeper:
    """Releases freed memory whenever the process has grown by more than it may keep spare."""

    def __init__(self) -> None:
        self._last_look = time.monotonic()
        self._settled_bytes = 0

    def tidy(self) -> None:
        if _malloc_trim and time.monotonic() - self._last_look > SECONDS_BETWEEN_LOOKS:
            self._last_look = time.monotonic()
            resident = _resident_bytes()
            self._settled_bytes = min(self._settled_bytes, resident)
            if resident > self._settled_bytes + SPARE_BYTES:
                release_freed_memory()
                self._settled_bytes = _resident_bytes()


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

"""Returns freed memory to the system."""

import ctypes

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it.


def release_freed_memory() -> None:
    """glibc keeps what is freed: 160 MB after a vocabulary loads, and more as the encoder's caches grow."""
    if _malloc_trim:
        _malloc_trim(0)

"""The size of a text in UTF-8, at no cost to a text that goes on to the encoder."""

import ctypes

# Unlike `str.encode`, this leaves the bytes cached in the string, where fastokens looks for them.
_as_utf8 = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.POINTER(ctypes.c_ssize_t))(
    ("PyUnicode_AsUTF8AndSize", ctypes.pythonapi)
)


def utf8_size(text: str) -> int:
    """Raises UnicodeEncodeError for a lone surrogate."""
    size = ctypes.c_ssize_t()
    _as_utf8(text, size)
    return size.value

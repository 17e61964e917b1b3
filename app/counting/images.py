"""What an image adds to a count. Only its header is parsed; it is never decoded or fetched."""

import io
import math
import struct
import warnings
from urllib.parse import unquote, unquote_to_bytes

import PIL.Image
import pybase64

from app.counting.conversation import Image
from app.counting.limits import MAX_IMAGE_PIXELS
from app.exceptions import TooLargeError, UncountableError

PATCH_PIXELS = 28
UNSEEN_IMAGE_TOKENS = 1024
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_HEADER_BYTES = 33
_PNG_START_OF_PIXELS = b"\0\0\0\0IDAT"

# Pillow's guard is for decoding. Our own limit applies, with its own error.
PIL.Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")  # They describe senders' files, such as odd EXIF data.


def image_tokens(image: Image) -> int | None:
    """The image's tokens, or None if the request does not hold the image itself."""
    try:
        data = _data(image)
        if data is None:
            return None
        width, height = _size(data)
    except UncountableError:
        raise
    except Exception:
        # Pillow's plugins raise many types, and their text holds a heap address.
        raise UncountableError(
            f"{image.path}: cannot read the image; send base64 of one of {', '.join(FORMATS)}"
        ) from None
    if width * height > MAX_IMAGE_PIXELS:
        raise TooLargeError(f"{image.path}: over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels")
    return math.ceil(width / PATCH_PIXELS) * math.ceil(height / PATCH_PIXELS)


def _data(image: Image) -> bytes | None:
    source = image.base64 if image.url is None else image.url
    if source is None:
        return None
    source = source.lstrip()
    opening = source[:8].lower()
    if opening.startswith("data:"):
        label, _, payload = source.partition(",")
        is_base64 = label.rstrip().lower().endswith("base64")
        return _from_base64(payload) if is_base64 else unquote_to_bytes(payload)
    if image.url is None:
        return _from_base64(source)
    if opening.startswith(("http://", "https://")):
        return None
    raise UncountableError(f"{image.path}: an image URL must start with data:, http:// or https://")


def _from_base64(text: str) -> bytes:
    try:
        return pybase64.b64decode(text, validate=True)  # Seven times faster than the lenient reading.
    except ValueError:
        standard = unquote(text).replace("-", "+").replace("_", "/")
        return pybase64.b64decode(standard, padded=False, ignorechars=b"= \t\r\n")


def _size(data: bytes) -> tuple[int, int]:
    # Opening a whole animated GIF or PNG can allocate its canvas, so Pillow never sees past the header.
    if data.startswith((b"GIF87a", b"GIF89a")):
        width, height = struct.unpack_from("<HH", data, 6)
        if not width or not height:
            raise ValueError("no pixels")
        return width, height
    if data.startswith(_PNG_SIGNATURE):
        data = data[:_PNG_HEADER_BYTES] + _PNG_START_OF_PIXELS
    with PIL.Image.open(_RationedFile(data), formats=FORMATS) as opened:
        return opened.size


class _RationedFile(io.BytesIO):
    """Can be read a few times over and no more: each of a TIFF's 65,535 tags may claim the whole file."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._ration = 8 * len(data) + 4096

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._ration -= len(data)
        if self._ration < 0:
            raise ValueError("the header points at itself")
        return data

"""How vocabularies write bytes: a character for each in byte-level BPE, and `<0xE2>` in SentencePiece."""

import re

_VISIBLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]  # These take the characters from U+0100 on.
_CHARACTERS = {byte: chr(byte) for byte in _VISIBLE} | {byte: chr(256 + n) for n, byte in enumerate(_HIDDEN)}
_BYTES = {character: byte for byte, character in _CHARACTERS.items()}
_ONE_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def spelled(data: bytes) -> str:
    return "".join(map(_CHARACTERS.__getitem__, data))


def bytes_of(spelling: str) -> bytes | None:
    """None if it is written in neither way."""
    if match := _ONE_BYTE.fullmatch(spelling):
        return bytes.fromhex(match[1])
    return bytes(map(_BYTES.__getitem__, spelling)) if _BYTES.keys() >= set(spelling) else None

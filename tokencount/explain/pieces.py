"""Tokens with the text that they spell, for showing to people."""

from tokencount.conversation import Json
from tokencount.encoders.encoder import Tokens

MAX_PIECE_TOKENS = 20_000


def first_pieces(tokens: Tokens) -> tuple[list[Json], bool]:
    """The pieces, and whether there were more. Tokens that split a character share a piece."""
    spelled = tokens.text.encode()
    last = len(tokens.ids) - 1
    pieces: list[Json] = []
    first = start = 0
    for index in range(min(len(tokens.ids), MAX_PIECE_TOKENS)):
        end = tokens.ends[index] if index < last else len(spelled)
        splits_character = end < len(spelled) and spelled[end] & 0b1100_0000 == 0b1000_0000
        if splits_character or (index < last and tokens.ends[index + 1] == end):
            continue
        ids = list(tokens.ids[first : index + 1])
        pieces.append({"text": spelled[start:end].decode(), "ids": ids, "special": ids[0] in tokens.markers})
        first, start = index + 1, end
    return pieces, first <= last

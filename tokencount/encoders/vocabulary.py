"""What an encoder is built from."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# From Moonshot's `tokenization_kimi.py`: a tiktoken.model holds ranks but no pattern.
KIMI_PATTERN = "|".join(
    [
        r"[\p{Han}]+",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*"
        r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+"
        r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]
)


class AddedToken(NamedTuple):
    """A token that tokenizer_config.json names. Only a Kimi's needs its id."""

    content: str
    id: int = -1
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = True


@dataclass(frozen=True)
class Vocabulary:
    """Equal vocabularies encode alike, wherever their files are."""

    path: Path = field(compare=False)
    sha256: str
    added_tokens: tuple[AddedToken, ...] = ()

    @property
    def is_kimi(self) -> bool:
        return self.path.name == "tiktoken.model"

    @property
    def special_ids(self) -> dict[str, int]:
        return {token.content: token.id for token in self.added_tokens}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

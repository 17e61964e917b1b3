"""The reference encoders: transformers, and tiktoken for the Kimis. They are imported on first need."""

import base64
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Protocol

from app.exceptions import ModelUnavailableError
from tokencount.encoders.vocabulary import KIMI_PATTERN, Vocabulary, sha256_of
from tokencount.formats import Segment


class Reference(Protocol):
    markers: dict[int, str]

    def ids(self, segments: list[Segment]) -> list[int]: ...

    def ids_and_ends(self, segments: list[Segment]) -> tuple[list[int], list[int]]:
        """The ids, and the offset in the segments' joined UTF-8 at which each token ends."""
        ...


def load_reference(vocabulary: Vocabulary) -> Reference:
    # This may be long after the model loaded, and a different file would give different counts.
    if not vocabulary.path.is_file() or sha256_of(vocabulary.path) != vocabulary.sha256:
        raise ModelUnavailableError(f"{vocabulary.path} changed after it was loaded")
    return _Tiktoken(vocabulary) if vocabulary.is_kimi else _Transformers(vocabulary)


class _Transformers:
    def __init__(self, vocabulary: Vocabulary) -> None:
        import transformers

        # Not AutoTokenizer, which may rebuild the pre-tokenizer and then disagree with the file.
        self._tokenizer: Any = transformers.PreTrainedTokenizerFast(tokenizer_file=str(vocabulary.path))  # type: ignore[no-untyped-call]
        known = self._tokenizer.get_added_vocab()
        for token in vocabulary.added_tokens:
            if token.content not in known:
                flags = {key: value for key, value in token._asdict().items() if key != "id"}
                self._tokenizer.add_tokens([transformers.AddedToken(**flags)])
        self.markers = {id_: content for content, id_ in self._tokenizer.get_added_vocab().items()}

    def ids(self, segments: list[Segment]) -> list[int]:
        return [id_ for encoding in self._encodings(segments) for id_ in encoding.ids]

    def ids_and_ends(self, segments: list[Segment]) -> tuple[list[int], list[int]]:
        ids: list[int] = []
        ends: list[int] = []
        done = 0
        for (text, _), encoding in zip(segments, self._encodings(segments), strict=True):
            byte_offsets = list(accumulate((len(character.encode()) for character in text), initial=done))
            ids += encoding.ids
            ends += accumulate((byte_offsets[end] for _, end in encoding.offsets), max)
            done = byte_offsets[-1]
        return ids, ends

    def _encodings(self, segments: list[Segment]) -> Iterator[Any]:
        for text, _ in segments:
            batch = self._tokenizer(
                text, add_special_tokens=False, truncation=False, padding=False, verbose=False
            )
            yield batch.encodings[0]


class _Tiktoken:
    def __init__(self, vocabulary: Vocabulary) -> None:
        import tiktoken

        # tiktoken's own loader keeps a copy in a cache folder by path, and would serve it after a change.
        lines = (line.split() for line in vocabulary.path.read_bytes().splitlines() if line)
        self._encoding = tiktoken.Encoding(
            "kimi",
            pat_str=KIMI_PATTERN,
            mergeable_ranks={base64.b64decode(token): int(rank) for token, rank in lines},
            special_tokens=vocabulary.special_ids,
        )
        self.markers = {token.id: token.content for token in vocabulary.added_tokens}

    def ids(self, segments: list[Segment]) -> list[int]:
        ids: list[int] = []
        for text, has_markers in segments:
            if has_markers:
                ids += self._encoding.encode(text, allowed_special="all")
            else:
                ids += self._encoding.encode_ordinary(text)
        return ids

    def ids_and_ends(self, segments: list[Segment]) -> tuple[list[int], list[int]]:
        ids = self.ids(segments)
        return ids, list(accumulate(map(len, self._encoding.decode_tokens_bytes(ids))))

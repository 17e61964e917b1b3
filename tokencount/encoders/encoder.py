"""One model's encoder: it chooses between the fast one and the reference for each prompt."""

from array import array
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

from tokencount.encoders import Segment
from tokencount.encoders.alphabet import bytes_of
from tokencount.encoders.fast import FastEncoder, is_miscounted
from tokencount.encoders.nfc import composed
from tokencount.encoders.vocabulary import Reference, Vocabulary, load_reference
from tokencount.errors import RequestError, TooLargeError, UncountableError
from tokencount.limits import MAX_REFERENCE_BYTES, exceeds_bytes, utf8_size
from tokencount.steps import Step, in_one_piece

Result = TypeVar("Result")

_REFERENCE_SLOWNESS = 20  # At its worst, against the fast encoder at its own.

# References are large and seldom needed, so a process keeps only the last one that it fell back to.
_last_fallback: dict[Vocabulary, Reference] = {}


class Tokens(NamedTuple):
    text: str  # What the tokens spell: the prompt, in NFC if `composed`.
    composed: bool
    ids: Sequence[int]
    ends: Sequence[int]  # Where each token ends in the UTF-8 of `text`.
    markers: Container[int]
    fell_back: bool


class Encoder:
    def __init__(self, vocabulary: Vocabulary, fast: FastEncoder | None) -> None:
        self._vocabulary = vocabulary
        self._fast = fast
        self._own_reference = None if fast else load_reference(vocabulary)

    @property
    def name(self) -> str:
        return "fastokens" if self._fast else self._vocabulary.reference_name

    @property
    def special_tokens(self) -> Mapping[str, str]:
        """Those that the model's files name, such as `bos_token`."""
        return self._vocabulary.special_tokens

    @cached_property
    def automatic_ids(self) -> tuple[list[int], list[int]]:
        """What the post-processor of tokenizer.json puts before a text, and after it."""
        encoder = self._fast or self._own_reference
        assert encoder is not None
        bare, whole = list(encoder.ids([("a", True)])), encoder.ids_with_automatic("a")
        start = next(place for place in range(len(whole) + 1) if whole[place : place + len(bare)] == bare)
        return whole[:start], whole[start + len(bare) :]

    @cached_property
    def automatic_markers(self) -> tuple[str, str]:
        before, after = ("".join(map(self.spelling, ids)) for ids in self.automatic_ids)
        return before, after

    def spelling(self, token: int) -> str:
        """As the vocabulary writes it."""
        encoder = self._fast or self._own_reference
        spelled = encoder.spelling(token) if encoder and 0 <= token < 2**32 else None
        if spelled is None:
            raise RequestError(f"the id {token} is not in the model's vocabulary")
        return spelled

    def pieces(self, ids: Iterable[int]) -> dict[int, bytes]:
        """What each id adds to a text. It may be only part of a character."""
        # Decoders drop the space of a text's first word, so each token is decoded after another.
        decoder, lead = self._decoder(), self.ids([("a", True)])
        skipped = len(decoder.decode(lead))
        pieces = {}
        for token in set(ids):
            text = decoder.decode([*lead, token])[skipped:]
            raw = bytes_of(self.spelling(token)) if "\ufffd" in text else None
            pieces[token] = raw or text.encode()
        return pieces

    def count(self, segments: list[Segment]) -> tuple[int, bool]:
        """The number of tokens, and whether the fast encoder had to leave them to the reference."""
        text, segments = self._prepare(segments)
        count = self._by_fast(text, lambda fast: fast.count(segments))
        if count is not None:
            return count, False
        return len(self._by_reference(text, lambda reference: reference.ids(segments))), bool(self._fast)

    def ids(self, segments: list[Segment]) -> Sequence[int]:
        text, segments = self._prepare(segments)
        ids = self._by_fast(text, lambda fast: fast.ids(segments))
        return self._by_reference(text, lambda reference: reference.ids(segments)) if ids is None else ids

    def decode(self, ids: Sequence[int]) -> str:
        for token in dict.fromkeys(ids):
            self.spelling(token)
        decoder = self._decoder()
        with in_one_piece(Step.encoding(len(ids))):
            return decoder.decode(ids)

    def tokenize(self, segments: list[Segment]) -> Tokens:
        text, segments = self._prepare(segments)

        def by_fast(fast: FastEncoder) -> Tokens | None:
            # fastokens gives no offsets, but byte-level tokens laid end to end spell the text.
            ids = fast.ids(segments)
            spelled = composed(text) if fast.composes else text
            ends = array("I", accumulate(map(fast.byte_lengths.__getitem__, ids)))
            if (ends[-1] if ends else 0) != utf8_size(spelled):
                return None
            return Tokens(spelled, fast.composes, ids, ends, fast.markers, fell_back=False)

        def by_reference(reference: Reference) -> Tokens:
            return Tokens(text, False, *reference.ids_and_ends(segments), reference.markers, bool(self._fast))

        return self._by_fast(text, by_fast) or self._by_reference(text, by_reference)

    def _decoder(self) -> FastEncoder | Reference:
        """Only encoding is compared with the reference, so fastokens decodes only where that is plain."""
        if self._fast and self._fast.is_byte_level:
            return self._fast
        return self._own_reference or self._by_reference("", lambda reference: reference)

    def _prepare(self, segments: list[Segment]) -> tuple[str, list[Segment]]:
        return "".join([text for text, _ in segments]), self._vocabulary.cut(segments)

    def _by_fast(self, text: str, work: Callable[[FastEncoder], Result]) -> Result | None:
        if (fast := self._fast) is None or is_miscounted(text):
            return None
        with in_one_piece(Step.encoding(len(text))):
            return attempt(lambda: work(fast))

    def _by_reference(self, text: str, work: Callable[[Reference], Result]) -> Result:
        if exceeds_bytes(text, MAX_REFERENCE_BYTES):
            raise TooLargeError(
                f"over the limit of {MAX_REFERENCE_BYTES:,} bytes for a prompt that only the reference "
                "encoder counts exactly"
            )
        step = Step.encoding(len(text) * _REFERENCE_SLOWNESS)
        with in_one_piece(step if self._own_reference and step < Step.LONG else Step.REFERENCE):
            reference = self._own_reference or _fallback_reference(self._vocabulary)
            result = attempt(lambda: work(reference))
        if result is None:
            raise UncountableError("the model's own tokenizer fails on this text")
        return result


def _fallback_reference(vocabulary: Vocabulary) -> Reference:
    if (reference := _last_fallback.get(vocabulary)) is None:
        _last_fallback.clear()  # First, so that two are never in memory at once.
        reference = _last_fallback[vocabulary] = load_reference(vocabulary)
    return reference


def attempt(encode: Callable[[], Result]) -> Result | None:
    """The result, or None if the library fails."""
    try:
        return encode()
    except BaseException as error:
        # A Rust panic is no Exception, and each library has a class of its own for it.
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            return None
        raise

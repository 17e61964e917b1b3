"""The fast encoder against the reference. A vocabulary that passes may join COVERED_VOCABULARIES."""

import sys
import unicodedata
from functools import cache

import pytest
from hypothesis import given, settings

from bench.corpus import Corpus
from tests.support.conversations import awkward_texts
from tokencount.encoders.fast import is_miscounted
from tokencount.encoders.parity import fast_encoder_agrees
from tokencount.encoders.vocabulary import load_reference
from tokencount.models.files import read_files

# Where a pre-tokenizer's idea of a character decides the cuts.
CONTEXTS = "a{0}b {0}{0} 1{0}'s{0}\n'{0} "


@cache
def every_character_in_context():
    characters = [
        c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) not in ("Cs", "Cn", "Co", "Lo")
    ]
    texts = [text for text in map(CONTEXTS.format, characters) if not is_miscounted(text)]
    return ["".join(texts[start : start + 500]) for start in range(0, len(texts), 500)]


@cache  # Some models share an encoder. A failure is not cached, so it shows for each of them.
def check_parity(fast, vocabulary):
    reference = load_reference(vocabulary)

    def check(text):
        if not is_miscounted(text):
            assert list(fast.ids([(text, True)])) == reference.ids([(text, True)])

    assert fast_encoder_agrees(fast, vocabulary)
    settings(max_examples=300)(given(awkward_texts)(lambda text: check(text)))()
    for text in Corpus(seed=1).text(100_000), *every_character_in_context():
        check(text)


def test_the_fast_encoder_equals_the_reference(real_api, model):
    entry, encoder = real_api.service.models.catalogue.require(model), real_api.model(model).encoder
    if encoder.name != "fastokens":
        pytest.skip("the reference serves it")
    check_parity(encoder._fast, read_files(entry, entry.folder).vocabulary)

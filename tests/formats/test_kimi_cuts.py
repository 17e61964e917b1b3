"""Moonshot's tokenizer cuts a long text before it encodes it, and no token spans a cut.

The counts are worked out by hand. The tiny vocabulary has each byte, `th`, `the` and two spaces.
"""

import pytest

from tests.support.api import CHAT, text, user


@pytest.mark.parametrize("model", ["Tiny-K2", "Tiny-K3"])
@pytest.mark.parametrize(
    ("said", "tokens"),
    [
        pytest.param("x" * 24_998 + "th", 24_998 + 1, id="a run of 25,000 is whole"),
        pytest.param("x" * 24_999 + "th", 24_999 + 2, id="a longer one is cut"),
        pytest.param("x" * 49_999 + "th", 49_999 + 2, id="and cut again"),
        pytest.param("x " + "x" * 24_999 + "th", 2 + 24_999 + 2, id="counting from its start"),
        pytest.param("\t" * 24_999 + "  ", 24_999 + 2, id="as is whitespace"),
        pytest.param("x\n" * 199_999 + "th", 399_998 + 1, id="a text of 400,000 is whole"),
        pytest.param("x\n" * 199_999 + "xth", 399_999 + 2, id="a longer text is cut"),
    ],
)
def test_no_token_spans_a_cut(api, model, said, tokens):
    assert api.count(CHAT, model, text=said) == api.explain(CHAT, model, text=said)["tokens"] == tokens


def test_k3_cuts_each_segment_by_itself(api):
    def count(*parts):
        return api.count(CHAT, "Tiny-K3", messages=[user([text(part) for part in parts])])

    assert count("x", "x" * 24_998 + "th") - count("x") == 24_998 + 1
    assert count("x", "x" * 24_999 + "th") - count("x") == 24_999 + 2

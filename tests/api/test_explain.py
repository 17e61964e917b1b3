import unicodedata

import pytest
from hypothesis import given

from tests.support import rules, tiny
from tests.support.api import (
    ANTHROPIC,
    CHAT,
    RESPONSES,
    assistant,
    call,
    image_block,
    image_bytes,
    result,
    text,
    tool,
    tool_loop,
    user,
)
from tests.support.conversations import talks

every_format = pytest.mark.parametrize("model", tiny.CHAT_MODELS)


def test_parts_bear_the_paths_of_the_request_as_it_was_sent(api):
    found = {"type": "tool_result", "tool_use_id": "c", "content": [image_block(image_bytes(56, 28))]}
    body = {
        "system": "Be brief.",
        "messages": [
            user(""),
            assistant([{"type": "tool_use", "id": "c", "name": "find"}]),
            user([found, text("Go.")]),
        ],
        "tools": [{"type": "web_search_20250305", "name": "web_search"}, {"name": "find"}],
    }
    reply = api.ok(f"{ANTHROPIC}/explain", **body).json
    assert list(reply) == ["model", "tokens", "notes", "host", "context_window", "parts"]
    assert (reply["model"], reply["context_window"], reply["notes"]) == ("Tiny", 4096, ["omitted:tool"])
    assert [
        (part["path"], part.get("name") or part.get("role"), part["tokens"] > 0) for part in reply["parts"]
    ] == [
        ("system", None, True),
        ("tools[0]", "web_search", False),
        ("tools[1]", "find", True),
        ("messages[0]", "user", False),
        ("messages[1]", "assistant", True),
        ("messages[2]", "user", True),
        ("messages[2].content[0].content[0]", None, True),
        ("template", None, True),
    ]
    assert list(api.parts(RESPONSES, instructions="a", input="b")) == ["instructions", "input", "template"]
    assert api.parts(CHAT, text="tea") == {"text": api.count(CHAT, text="tea"), "template": 0}


def test_a_messages_part_is_the_tokens_of_its_text(api, tiny_dir):
    said = ["The fox. ", "cafe\u0301 绿茶", "Hello"]
    for model, folder in ("Tiny", "test/tiny"), ("Tiny-NFC", "test/nfc"):
        parts = api.parts(CHAT, model, messages=[user(each) for each in said])
        assert list(parts.values())[:3] == [tiny.reference_count(each, tiny_dir / folder) for each in said]


def test_reasoning_that_the_template_drops_costs_nothing(api):
    def parts(**more):
        return api.parts(CHAT, messages=[user("a"), assistant("b", **more), user("c")])

    assert parts(reasoning_content=rules.PARAGRAPH) == parts()


@every_format
@given(talks())
def test_parts_add_up_and_no_user_text_is_free(api, model, talk):
    for path, body in talk.bodies().items():
        parts = rules.parts_add_up(api, model, path, body)
        key = "input" if path == RESPONSES else "messages"
        assert all(
            parts[f"{key}[{n}]"] for n, message in enumerate(body[key]) if message.get("role") == "user"
        ), (parts, api.prompt(path, model, **body))


def test_results_that_the_format_reorders_keep_their_own_parts(api):
    calls = assistant(tool_calls=[call(call_id="call_10"), call(call_id="call_1")])
    messages = [calls, result(rules.PARAGRAPH, "call_10"), result("Hello", "call_1")]
    parts = api.parts(CHAT, "Tiny-DeepSeek", messages=messages)
    assert parts["messages[1]"] > 100 * parts["messages[2]"] > 0


@every_format
def test_a_paragraph_raises_only_its_own_part(api, model):
    rules.a_paragraph_raises_only_its_own_part(api, model)


@pytest.mark.parametrize(
    "quirk",
    [
        "{% if m.content | length > 12 %}This one is long: {% endif %}",
        "{% if m.tool_call_id and m.tool_call_id | length != 9 %}{{ raise_exception('id') }}{% endif %}",
        "{% if m.content == 'hi' %}A greeting: {% endif %}",
    ],
)
def test_a_template_that_marks_would_sway(own_model, tmp_path, quirk):
    api = own_model("{% for m in messages %}" + quirk + "<|start|>{{ m.content | trim }}<|end|>{% endfor %}")
    parts = rules.parts_add_up(
        api, "Own", CHAT, {"messages": tool_loop(found=rules.PARAGRAPH), "tools": [tool()]}
    )
    assert parts["messages[0]"] == tiny.reference_count("hi", tmp_path / "own")
    assert parts["messages[2]"] == tiny.reference_count(rules.PARAGRAPH, tmp_path / "own")


@every_format
def test_pieces_spell_the_text_as_the_model_normalises_it(api, model):
    expected = unicodedata.normalize("NFC", rules.MIXED_TEXT) if model == "Tiny-NFC" else rules.MIXED_TEXT
    assert rules.pieces_spell_the_text(api, model) == expected


@pytest.mark.parametrize("said", ["鬱", "鬱'ſ"], ids=["fast", "reference"])
def test_tokens_that_split_a_character_share_a_piece(api, said):
    reply = api.explain(CHAT, messages=[user(said)], pieces=True)
    pieces = {piece["text"]: (len(piece["ids"]), piece["special"]) for piece in reply["pieces"]}
    assert (pieces["鬱"], pieces["<|end|>"]) == ((3, False), (1, True))
    assert "".join(piece["text"] for piece in reply["pieces"]) == reply["prompt"]


def test_pieces_stop_at_the_last_whole_character_within_20_000_tokens(api):
    reply = api.explain(CHAT, text="鬱" * 7000, pieces=True)
    assert (len(reply["pieces"]), reply["pieces_truncated"], reply["tokens"]) == (6666, True, 21_000)

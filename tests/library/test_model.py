"""A loaded model, on Python values."""

import enum
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import MappingProxyType

import anthropic
import openai
import pydantic
import pytest
from hypothesis import given
from marshmallow import fields

import tokencount
from tests.support import tiny
from tests.support.api import ANTHROPIC, CHAT, RESPONSES, assistant, call, result, tool, tool_loop, user
from tests.support.conversations import awkward_texts, talks
from tokencount.dialects.chat import ChatRequest


@pytest.fixture
def model(tiny_models):
    return tokencount.load("Tiny")


def test_a_count_is_an_int_with_notes(model, tiny_dir):
    count = model.count("Hello, world")
    assert (count, count.notes) == (tiny.reference_count("Hello, world", tiny_dir / "test/tiny"), ())
    noted = model.count([user([{"type": "file"}])])
    assert (pickle.loads(pickle.dumps(noted)).notes, f"{noted}") == (("omitted:file",), "0")


def test_each_dialect_is_told_by_its_marks_and_counts_as_the_service_does(model, api):
    @given(talks())
    def check(talk):
        for path, body in talk.bodies().items():
            count = model.count(body | {"model": "another"})
            assert (count, count.notes) == (api.count(path, **body), ())
            assert model.render(body) == api.prompt(path, **body)
            assert len(model.encode(body)) == sum(part.tokens for part in model.explain(body).parts) == count

    check()


def test_a_named_dialect_wins(model, api):
    body = {"messages": [user("hi")], "input": "Hello, world"}
    assert model.count(body, dialect="responses") == api.count(RESPONSES, input="Hello, world")
    with pytest.raises(tokencount.ConfigError, match="The dialects are chat, anthropic, responses"):
        model.count(body, dialect="openai")


def test_a_history_may_hold_the_sdks_own_replies(model, api):
    expected = api.count(CHAT, messages=tool_loop())
    chat = openai.types.chat.ChatCompletionMessage(role="assistant", content=None, tool_calls=[call()])
    use = anthropic.types.ToolUseBlock(type="tool_use", id="a", name="find", input={"q": "tea"})
    item = openai.types.responses.ResponseFunctionToolCall(
        type="function_call", call_id="a", **call()["function"]
    )
    histories = [
        {"messages": (user("hi"), chat, result("Green.")), "tools": openai.omit, "stop": openai.NOT_GIVEN},
        [
            user("hi"),
            assistant([use]),
            user([{"type": "tool_result", "tool_use_id": "a", "content": "Green."}]),
        ],
        [user("hi"), item, {"type": "function_call_output", "call_id": "a", "output": "Green."}],
    ]
    assert [model.count(history) for history in histories] == [expected] * 3


def test_values_count_as_their_json_would(model, api):
    role = enum.Enum("Role", {"USER": "user"}, type=str)
    messages = iter([MappingProxyType({"role": role.USER, "content": "a\ud83d \ud83c\udf75"})])
    assert model.count(messages) == api.count(ANTHROPIC, messages=[user("a\ufffd 🍵")])
    assert model.count("\ud83d") == model.count("\ufffd")


def test_what_json_cannot_hold_is_refused_with_no_http_status(model):
    circle = [user("hi")]
    circle[0]["self"] = circle
    for given_, problem in (
        (b"hi", "not bytes"),
        (5, "expected a text"),
        (circle, "holds itself"),
        ({}, "needs"),
    ):
        with pytest.raises(tokencount.RequestError, match=problem) as caught:
            model.count(given_)
        assert not hasattr(caught.value, "status")
    with pytest.raises(tokencount.FieldError, match=r"^messages\[0\].content: expected a string"):
        model.count([user(5)])


def test_a_stock_marshmallow_field_gives_a_readable_error():
    schema = ChatRequest.from_dict({"max_tokens": fields.Integer(), "stop": fields.List(fields.String())})()
    with pytest.raises(tokencount.FieldError, match=r"^max_tokens: Not a valid integer\.$"):
        schema.check({"model": "a", "max_tokens": "many"})
    with pytest.raises(tokencount.FieldError, match=r"^stop\[1\]: Not a valid string\.$"):
        schema.check({"model": "a", "stop": ["a", 5]})


@pytest.mark.parametrize("name", ["Tiny", "Tiny-K3"])
def test_decoding_undoes_encoding(tiny_models, name):
    model = tokencount.load(name)

    @given(awkward_texts)
    def check(text):
        assert model.decode(model.encode(text)) == text

    check()
    for stranger in -1, 10**6, 2**40:
        with pytest.raises(tokencount.RequestError, match=f"id {stranger} is not in"):
            model.decode([1, stranger])


def test_options_come_from_load_and_then_from_the_request(tiny_models):
    off = {"messages": [user("hi")], "chat_template_kwargs": {"enable_thinking": False}}
    assert not tokencount.load("Tiny").render(off).endswith("<think>")
    assert tokencount.load("Tiny", request_options=False).render(off).endswith("<think>")
    assert (
        not tokencount.load("Tiny", options={"enable_thinking": False})
        .render([user("hi")])
        .endswith("<think>")
    )
    for name in "Tiny", "Tiny-K3":
        with pytest.raises(tokencount.ConfigError, match=r"^options.effort: no such switch"):
            tokencount.load(name, options={"effort": "high"})


def test_threads_share_models(tiny_models, api):
    work = [(name, [user("tea " * size)]) for size in range(40) for name in tiny.CHAT_MODELS]
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda each: tokencount.load(each[0]).count(each[1]), work))
    assert counts == [api.count(CHAT, name, messages=messages) for name, messages in work]


def test_a_model_pickles_by_name(tiny_models, monkeypatch):
    model = tokencount.load("Tiny", options={"enable_thinking": False})
    monkeypatch.delenv("TOKENCOUNT_CATALOG")
    bodies = [{"messages": tool_loop(), "tools": [tool()]}, "tea"]
    assert len(pickle.dumps(model)) < 1000
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(model.count, bodies)) == list(map(model.count, bodies))
        assert isinstance(pool.submit(model.count, [user(5)]).exception(), tokencount.FieldError)


def test_what_the_sdks_would_send_is_what_counts(model):
    class Mine(pydantic.BaseModel):
        role: str
        content: str = "hi"

    off = {"chat_template_kwargs": {"enable_thinking": False}}
    assert model.render([Mine(role="user")]) == model.render([user("hi")])
    assert not model.render({"messages": [user("hi")], "extra_body": off}).endswith("<think>")
    assert '{"true": null, "1": 2}' in model.render(tool_loop({True: None, "1": 2}))


def test_marks_that_only_anthropic_has_and_a_tool_that_no_dialect_takes(tiny_models):
    model, hi = tokencount.load("Tiny-K3"), {"messages": [user("hi")]}
    assert "thinking_effort=low" in model.render(hi | {"output_config": {"effort": "low"}})
    with pytest.raises(tokencount.FieldError, match=r"tools\[0\].function: missing"):
        model.count(hi | {"tools": [tool()["function"]]})

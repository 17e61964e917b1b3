"""The real SDKs against a real gunicorn."""

import anthropic
import openai
import pytest

from bench.client import KEY
from tests.support import tiny
from tests.support.api import user


@pytest.fixture
def expected(tiny_dir):
    prompt = "<|start|>system\nBe brief.<|end|><|start|>user\nhi<|end|><|start|>assistant\n<think>"
    return tiny.reference_count(prompt, tiny_dir / "test/tiny")


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_anthropics_sdk(server, expected):
    with anthropic.Anthropic(base_url=server.url, api_key=KEY) as client:
        request = {"model": "claude-opus-5", "system": "Be brief.", "messages": [user("hi")]}
        assert client.messages.count_tokens(**request).input_tokens == expected
        assert client.beta.messages.count_tokens(**request).input_tokens == expected
        assert len(list(client.models.list())) == 18
        assert client.models.retrieve("org/served-name").max_input_tokens == 4096
        with pytest.raises(anthropic.BadRequestError, match="unknown model: x") as refusal:
            client.messages.count_tokens(**request | {"model": "x"})
        assert refusal.value.request_id in server.log()
        with pytest.raises(anthropic.AuthenticationError):
            client.with_options(api_key="wrong").messages.count_tokens(**request)


def test_openais_sdk(server, expected):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY) as client:
        counted = client.responses.input_tokens.count(model="tiny", instructions="Be brief.", input="hi")
        assert (counted.object, counted.input_tokens) == ("response.input_tokens", expected)
        body = {"model": "tiny", "messages": [{"role": "developer", "content": "Be brief."}, user("hi")]}
        assert client.post("/tokenize", body=body, cast_to=object) == {"model": "Tiny", "tokens": expected}
        assert len(list(client.models.list())) == 18
        assert client.models.retrieve("org/served-name").id == "Tiny"
        with pytest.raises(openai.NotFoundError):
            client.models.retrieve("x")

"""Debian's nginx, with the shipped file."""

import socket

import pytest

from bench import servers
from bench.client import Client, encode
from tests.support import mocks
from tests.support.api import ANTHROPIC, CHAT

pytestmark = pytest.mark.skipif(not servers.NGINX, reason="nginx is not installed")

THREE = {"model": "Tiny", "text": "<think>" * 3}
LIMIT = 32 * 2**20


@pytest.fixture(scope="module")
def front(server):
    """One instance is down."""
    with (
        mocks.engine(lambda path, *_: (200, {"engine": path})) as engine,
        servers.nginx(
            (servers.free_port(), server.port), {":9000;": f":{engine.rpartition(':')[2]};"}
        ) as nginx,
    ):
        yield nginx


def post(nginx, path, body, headers=None):
    with Client(nginx.port) as client:
        return client.post(path, body, headers)


def test_a_post_is_retried_on_the_other_instance(front):
    assert [post(front, CHAT, THREE).json["tokens"] for _ in range(6)] == [3] * 6


def test_counting_comes_here_and_messages_go_to_the_engine(front):
    body = {"model": "claude-x", "messages": []}
    assert post(front, f"{ANTHROPIC}?beta=true", body).json == {"input_tokens": 0}
    assert post(front, "/v1/messages?beta=true", body).json == {"engine": "/v1/messages?beta=true"}


def test_the_engines_tokenizer_routes_come_here(front):
    ids = post(front, "/tokenize", {"model": "Tiny", "prompt": "Hello"}).json["tokens"]
    assert post(front, "/detokenize", {"model": "Tiny", "tokens": ids}).json["prompt"] == "Hello"
    assert len(post(front, f"{CHAT}/split", THREE | {"max_tokens": 3}).json["chunks"]) == 1


@pytest.mark.parametrize(
    "path",
    [
        "/v1/chat/completions",
        "/v1/responses",
        "/v1/responses?stream=true",
        "/v1/responses/resp_1",
        "/v1/responses/resp_1/cancel",
    ],
)
def test_openais_generating_paths_go_to_the_engine(front, path):
    assert post(front, path, {}).json == {"engine": path}


@pytest.mark.parametrize("rest", ["", "?a=b", "/explain", "/batch"])
def test_counting_a_response_comes_here(front, server, rest):
    path, body = f"/v1/responses/input_tokens{rest}", {"model": "Tiny", "input": "hi"}
    assert post(front, path, body).json == post(server, path, body).json


@pytest.mark.parametrize("send", [bytes, lambda body: iter([body])], ids=["with a length", "chunked"])
def test_32_mib_pass_and_more_gets_the_services_own_413(front, server, send):
    body = encode(THREE).ljust(LIMIT)
    assert post(front, CHAT, send(body)).json["tokens"] == 3
    from_nginx, from_service = (post(each, ANTHROPIC, send(body + b" ")) for each in (front, server))
    assert (from_nginx.status, from_nginx.json) == (413, from_service.json)
    assert from_nginx.headers["Content-Type"] == "application/json"
    assert from_nginx.headers["request-id"] == from_nginx.headers["x-request-id"] is not None


@pytest.mark.parametrize(
    ("status", "headers"), [(401, {"Authorization": "Bearer wrong"}), (415, {"Content-Type": "text/plain"})]
)
def test_an_early_refusal_of_a_large_body_is_never_a_502(front, status, headers):
    body = encode({"model": "Tiny", "text": "word " * 800_000})
    assert [post(front, CHAT, body, headers).status for _ in range(100)] == [status] * 100


@pytest.mark.parametrize("status", [502, 504])
def test_nginxs_own_errors_are_json_in_the_endpoints_shape(status):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if status == 504 else servers.free_port()
        with servers.nginx((port, port), {"read_timeout 70s": "read_timeout 200ms"}) as nginx:
            chat, anthropic = (post(nginx, path, THREE) for path in (CHAT, ANTHROPIC))
    assert (chat.status, list(chat.json), chat.json["error"]["type"]) == (status, ["error"], "api_error")
    assert (anthropic.status, anthropic.json) == (status, {"type": "error", **chat.json})

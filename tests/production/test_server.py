"""What only a real gunicorn shows: sockets, workers, signals, logs and metrics."""

import json
import resource
import socket
import subprocess
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.keys import KeyFile
from bench import servers
from bench.client import KEY, Client, encode
from tests.support.api import CHAT, user
from tests.support.waiting import eventually

THREE = {"model": "Tiny", "text": "<think>" * 3}
LIMIT = 32 * 2**20


@pytest.fixture
def start(tiny_dir):
    return lambda *arguments, **settings: servers.tokencount(
        *arguments, models_dir=tiny_dir, catalog=tiny_dir / "tiny.toml", models="Tiny", **settings
    )


def post(server, body=THREE, headers=None):
    with Client(server.port) as client:
        return client.post(CHAT, body, headers)


def begin_request(server, length):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = f"POST {CHAT} HTTP/1.1\r\nHost: a\r\nx-api-key: {KEY}\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
    return connection


@pytest.mark.parametrize("way", [["tokencount", "serve"], ["gunicorn", "wsgi:app"]])
def test_with_no_key_it_refuses_to_start_and_says_how_to_set_one(way):
    outcome = subprocess.run(
        [servers.BIN / way[0], way[1]],
        env=servers.environment({}),
        cwd=servers.ROOT,
        capture_output=True,
        timeout=60,
    )
    assert outcome.returncode != 0
    assert b"Set TOKENCOUNT_API_KEYS" in outcome.stderr
    assert b"Traceback" not in outcome.stderr


def test_the_size_limit_holds_for_chunked_bodies(server):
    body = encode(THREE).ljust(LIMIT)
    assert post(server, iter([body[:9], body[9:]])).json["tokens"] == 3
    assert post(server, iter([body, b" "])).status == 413


@pytest.mark.parametrize("connection", ["close", "keep-alive"])
@pytest.mark.parametrize(
    ("status", "size", "headers"),
    [
        (401, LIMIT, {"Authorization": "Bearer no"}),
        (415, LIMIT, {"Content-Type": "text/plain"}),
        (413, LIMIT * 2, {}),
    ],
)
def test_an_early_refusal_reaches_a_client_that_is_still_sending(server, connection, status, size, headers):
    for body in bytes(size), iter([bytes(size)]):
        assert post(server, body, headers | {"Connection": connection}).status == status


def test_a_proxys_own_authorization_header_may_stand_beside_the_clients(server):
    with Client(server.port) as client:
        client.connection.putrequest("GET", "/v1/models")
        client.connection.putheader("Authorization", f"Bearer {KEY}")
        client.connection.putheader("Authorization", "Basic cHJveHk=")
        client.connection.endheaders()
        assert client.connection.getresponse().status == 200


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 9\r\n\r\n{",
        b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n9\r\n{",
    ],
)
def test_a_body_that_is_cut_off_or_badly_chunked_is_a_400(server, rest):
    head = f"POST {CHAT} HTTP/1.1\r\nHost: a\r\nx-api-key: {KEY}\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(head.encode() + rest)
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_idle_and_stalled_connections_hold_no_worker(server):
    with ExitStack() as stack:
        for _ in range(10):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            stack.enter_context(begin_request(server, 100))
        assert post(server).json["tokens"] == 3


@pytest.mark.parametrize(("places", "idlers"), [(10_000, 2000), (20, 100)], ids=["with room", "with none"])
def test_idle_connections_lock_nobody_out(start, places, idlers):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most))  # The usual limit, for the server to inherit.
    with start("--worker-connections", str(places)) as server, ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
        for _ in range(idlers):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        with Client(server.port, timeout=30) as client:
            assert client.get("/healthz").status == 200


def test_a_killed_worker_is_replaced_and_sigterm_finishes_requests_in_flight(start):
    with start() as server:
        (worker,) = server.workers()
        worker.kill()
        assert eventually(lambda: [each.pid for each in server.workers()] not in ([], [worker.pid]))
        body = encode(THREE)
        with Client(server.port) as idle, begin_request(server, len(body)) as in_flight:
            assert idle.post(CHAT, THREE).json["tokens"] == 3
            server.process.terminate()
            assert idle.connection.sock.recv(1) == b""
            in_flight.sendall(body)
            with in_flight.makefile("rb") as reply:
                assert reply.read().endswith(b'"tokens":3}\n')
        assert server.process.wait(20) == 0


def test_workers_follow_the_key_file_and_a_fault_revives_no_revoked_key(start, tmp_path):
    file = KeyFile(tmp_path / "keys.json")
    old = {"Authorization": f"Bearer {file.add('old')}"}
    with start(api_keys_file=file.path) as server:
        assert post(server, headers=old).status == 200
        file.revoke("old")
        new = {"Authorization": f"Bearer {file.add('new')}"}
        assert eventually(lambda: post(server, headers=new).status == 200)
        # The master reads once a second, and the next worker is forked from it.
        assert not eventually(lambda: post(server, headers=old).status == 200, seconds=2.5)
        file.path.write_text("broken")
        assert eventually(lambda: server.log().count("keeping the last good keys") == 2)
        (worker,) = server.workers()
        worker.kill()
        assert eventually(lambda: worker not in server.workers())
        assert [post(server, headers=each).status for each in (old, new, None)] == [401, 200, 200]


def test_metrics_sum_over_workers_and_neither_they_nor_the_log_hold_a_senders_text(start):
    with start(workers=2) as server:
        assert eventually(lambda: len(server.workers()) == 2)
        for paused in server.workers():
            paused.suspend()
            replies = [
                post(server, {"model": "claude-secret", "text": "secret'ſ"}),
                post(server, {"model": "Tiny", "messages": [user([{"type": "secret"}])]}),
                post(server, {"model": "secret", "text": "secret" * 100_000}),
                post(server, headers={"Authorization": "Bearer secret"}),
            ]
            paused.resume()
        with Client(server.port) as client:
            assert client.get("/secret?secret").status == 404
            exposition = client.get("/metrics").data.decode()
        log = server.log()
    families = text_string_to_metric_families(exposition)
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert samples["tokencount_requests_total", CHAT, "200"] == 4
    assert samples["tokencount_request_seconds_count", CHAT] == 8
    assert (
        samples["tokencount_notes_total", "omitted:block"]
        == samples["tokencount_fallbacks_total", "Tiny"]
        == 2
    )
    assert samples["tokencount_model_ready", "Tiny"] == 1
    assert "secret" not in exposition + log
    assert KEY not in exposition + log
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    for reply in replies:
        assert [
            line["status"] for line in lines if line.get("request_id") == reply.headers["request-id"]
        ] == [reply.status]

"""The time and memory of the costliest requests that the limits allow, and of some past them."""

import base64
import resource
import struct
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from bench import servers
from bench.client import Client, encode
from bench.report import at_most, row, table
from bench.speed import GLM
from tokencount.conversation import Json
from tokencount.dialects.chat import CHAT

MEMORY_CAP = 8 * 2**30  # Of address space, so that a fault ends a worker and not the machine.

_GIF = (
    b"GIF89a" + struct.pack("<HH", 12_000, 12_000) + b"\x80\0\0" + bytes(6)
    + b"\x21\xf9\x04\x08\0\0\0\0"  # Disposal 2.
    + b"\x2c\0\0\0\0" + struct.pack("<HH", 12_000, 12_000) + b"\0\x02\x02\x44\x01\0\x3b"
)  # fmt: skip
_IMAGE = {
    "type": "image_url",
    "image_url": {"url": "data:image/gif;base64," + base64.b64encode(_GIF).decode()},
}


def _said(content: object, times: int = 1) -> Json:
    return {"messages": [{"role": "user", "content": content}] * times}


def _run_of(character: str) -> Callable[[], Json]:
    return lambda: {"text": character * (4_000_000 // len(character.encode()))}


CASES: dict[str, tuple[Callable[[], Json], int]] = {
    **{f"A text at its limit, of `{ascii(each)[1:-1]}`": (_run_of(each), 200) for each in "a \n7茶"},
    "2,000 GIFs that claim 144 megapixels": (lambda: _said([_IMAGE] * 2000), 200),
    "100,000 nested arrays": (lambda: {"text": "", "ignored": "NESTED"}, 400),
    "A million tiny messages": (lambda: _said("a", 1_000_000), 413),
    "900,000 tiny parts": (lambda: _said([{"type": "text", "text": "a"}] * 900_000), 413),
    "One run of 30 MB in a message": (lambda: _said("a" * 30_000_000), 413),
}


def hostile_requests(models_dir: Path, models: list[str]) -> None:
    table(
        "Hostile requests, each on the model where it costs most",
        "Request",
        "Status",
        "Time",
        "Worker's growth",
    )
    with servers.tokencount(models_dir=models_dir) as server:
        for name, (make, status) in CASES.items():
            worker = _new_worker(server)
            costs = [_cost(server, worker, {"model": model, **make()}, status) for model in models]
            seconds, megabytes = map(max, zip(*costs, strict=True))
            row(name, status, at_most(seconds * 1000, 5000, " ms"), at_most(megabytes, 1500, " MB"))
    _beside_a_hog(models_dir)


def _new_worker(server: servers.Server) -> psutil.Process:
    """Memory that an encoder has once taken stays, and would hide the next request's."""
    (used,) = server.workers()
    used.terminate()
    used.wait(60)
    with Client(server.port) as client:
        client.get("/healthz")
    (worker,) = server.workers()
    worker.rlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    return worker


def _cost(server: servers.Server, worker: psutil.Process, body: Json, status: int) -> tuple[float, float]:
    data = encode(body).replace(b'"NESTED"', b"[" * 100_000 + b"]" * 100_000)
    Path(f"/proc/{worker.pid}/clear_refs").write_text("5")  # Resets the peak.
    before, started = _peak_megabytes(worker), time.perf_counter()
    with Client(server.port) as client:
        reply = client.post(CHAT.path, data)
    if reply.status != status:
        raise SystemExit(f"{body['model']} answered {reply.status}: {reply.data[:200]!r}")
    return time.perf_counter() - started, _peak_megabytes(worker) - before


def _peak_megabytes(worker: psutil.Process) -> float:
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def _beside_a_hog(models_dir: Path) -> None:
    with servers.tokencount(models_dir=models_dir, models=GLM, workers=2) as server:

        def hog() -> None:
            with Client(server.port) as client:
                for _ in range(5):
                    client.post(CHAT.path, {"model": GLM, **_run_of("a")()})

        hogging = threading.Thread(target=hog)
        hogging.start()
        slowest = 0.0
        while hogging.is_alive():
            started = time.perf_counter()
            with Client(server.port) as client:
                statuses = {
                    client.get("/healthz").status,
                    client.post(CHAT.path, {"model": GLM, "text": "a"}).status,
                }
            slowest = max(slowest, time.perf_counter() - started)
            if statuses != {200}:
                raise SystemExit(f"a small request got {statuses}")
            time.sleep(0.02)
    row(
        "The slowest `/healthz` and small count while 4 MB runs keep coming",
        200,
        at_most(slowest * 1000, 1000, " ms"),
        "",
    )

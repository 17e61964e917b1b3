"""Starts servers on loopback, for the benchmark, the soak and the tests."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import psutil

from bench.client import KEY, Client

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]
    log_file: Path
    seconds_to_ready: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def workers(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def pss_megabytes(self) -> float:
        """Of the whole tree of processes, any of which may end meanwhile."""
        total = 0
        with suppress(psutil.NoSuchProcess):
            master = psutil.Process(self.process.pid)
            for process in [master, *master.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    total += process.memory_full_info().pss
        return total / 1e6


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def environment(variables: Mapping[str, object]) -> dict[str, str]:
    """This process's environment with these variables, and with no other setting of ours."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TOKENCOUNT_")}
    return inherited | {name: str(value) for name, value in variables.items()}


@contextmanager
def running(
    command: Sequence[object],
    port: int,
    probe: str | None,
    variables: Mapping[str, object] | None = None,
    folder: Path = ROOT,
) -> Iterator[Server]:
    """Run the command until the block ends. It is ready once `probe` gives 200, or else its port is open."""
    with tempfile.NamedTemporaryFile("ab") as log:
        started = time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=log,
            stderr=log,
            cwd=folder,
            env=environment(variables or {}),
            start_new_session=True,
        )
        try:
            while not _answers(port, probe):
                if process.poll() is not None or time.monotonic() > started + 180:
                    raise RuntimeError(f"{command[0]} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield Server(port, process, Path(log.name), time.monotonic() - started)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def tokencount(
    *arguments: str, port: int | None = None, probe: str = "/healthz", **settings: object
) -> Iterator[Server]:
    """`gunicorn wsgi:app` with these arguments. A setting such as `workers` is TOKENCOUNT_WORKERS."""
    port = port or free_port()
    settings = {"api_keys": KEY, "workers": 1, "bind": f"127.0.0.1:{port}", **settings}
    variables = {f"TOKENCOUNT_{name.upper()}": value for name, value in settings.items()}
    with running([BIN / "gunicorn", *arguments, "wsgi:app"], port, probe, variables) as server:
        yield server


@contextmanager
def nginx(instances: tuple[int, int], changes: Mapping[str, str] | None = None) -> Iterator[Server]:
    """nginx with the shipped file, in which only the ports and these `changes` are replaced."""
    port = free_port()
    site = (ROOT / "deploy/nginx.conf").read_text()
    ports = {":8080;": f":{port};", ":8001 ": f":{instances[0]} ", ":8002 ": f":{instances[1]} "}
    for old, new in {":9000;": f":{free_port()};", **ports, **(changes or {})}.items():
        site = site.replace(old, new)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Under root, nginx's workers run as another user.
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        config = Path(folder, "nginx.conf")
        config.write_text(f"daemon off; pid pid; events {{}} http {{ access_log off; {temporary}\n{site} }}")
        with running([NGINX, "-e", "stderr", "-p", folder, "-c", config], port, None) as server:
            yield server


def _answers(port: int, probe: str | None) -> bool:
    try:
        with Client(port) as client:
            client.connection.connect()
            return probe is None or client.get(probe).status == 200
    except (OSError, HTTPException):
        return False

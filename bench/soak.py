"""`make soak`: a bounded, mixed load through nginx to two instances, with faults, and every count checked."""

import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

import click

from app import counter
from app.settings import Settings
from bench import servers
from bench.client import Client
from bench.corpus import Corpus
from bench.race import count_in
from bench.workloads import AgentConversation
from tokencount.conversation import Json
from tokencount.dialects.base import Dialect
from tokencount.dialects.chat import CHAT
from tokencount.dialects.table import DIALECTS
from tokencount.encoders.encoder import Encoder
from tokencount.limits import Tally
from tokencount.models.cache import ModelCache
from tokencount.models.catalogue import Entry, load_catalogue
from tokencount.models.files import is_on_disk, read_files

LATE = "Late"  # A model whose files come and go while the others serve.


def request_number(number: int, models: list[str]) -> tuple[Dialect, Json]:
    """The same request whenever it is made, so that it can be checked after the load."""
    corpus = Corpus(number)
    model, kind = models[number % len(models)], corpus.random.random()
    if kind < 0.75:
        size = 530_000 if kind < 0.003 else corpus.random.choice([12, 100, 1000, 4000])
        return CHAT, {"model": model, "text": corpus.text(size)}
    dialect = corpus.random.choice(list(DIALECTS.values()))
    talk = AgentConversation.make(corpus, *((200, 25, 400_000) if kind > 0.999 else (8, 1, 1500)))
    return dialect, {"model": model, **talk.in_dialect(dialect.name)}


class Load:
    def __init__(self, port: int, models: list[str], total: int, seconds: float) -> None:
        self.port, self.models, self.total = port, models, total
        self.counts: dict[int, int] = {}
        self.failures: Counter[str] = Counter()
        self._numbers = itertools.count()
        self._deadline = time.monotonic() + seconds

    def run_client(self) -> None:
        with Client(self.port) as client:
            while (number := next(self._numbers)) < self.total and time.monotonic() < self._deadline:
                dialect, body = request_number(number, self.models)
                try:
                    reply = client.post(dialect.path + ("" if number % 19 else "/explain"), body)
                except (OSError, HTTPException) as error:
                    self.failures[type(error).__name__] += 1
                    client.connection.close()
                    continue
                if reply.status == 200:
                    self.counts[number] = count_in(reply.json)
                else:
                    self.failures[f"status {reply.status}"] += 1

    def wait_for(self, share: float) -> None:
        while (
            len(self.counts) + self.failures.total() < share * self.total
            and time.monotonic() < self._deadline
        ):
            time.sleep(0.05)

    def stop(self) -> None:
        self._deadline = 0

    def expect_late_model(self, status: int) -> None:
        with Client(self.port) as client:
            for _ in range(100):
                if all(
                    client.post(CHAT.path, {"model": LATE, "text": "a"}).status == status for _ in range(8)
                ):
                    return
                time.sleep(0.2)
        self.failures[f"the late model never gave {status}"] += 1


@click.command()
@click.option("--requests", "total", type=click.IntRange(100), default=100_000, show_default=True)
@click.option("--clients", type=click.IntRange(1, 256), default=32, show_default=True)
@click.option("--minutes", type=click.IntRange(1), default=30, show_default=True, help="When to give up.")
def main(total: int, clients: int, minutes: int) -> None:
    """Soak the models in TOKENCOUNT_MODELS_DIR. Exits 1 on a failure, a wrong count or growing memory."""
    models_dir = Settings.from_environment().models_dir
    catalogue = load_catalogue(Settings(models_dir=models_dir))
    entries = [entry for entry in catalogue if is_on_disk(entry)]
    if not servers.NGINX or not any(entry.format == "jinja" for entry in entries):
        raise click.ClickException("the soak needs nginx, and pulled models")
    ports = servers.free_port(), servers.free_port()
    started = time.monotonic()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "late.toml").write_text(f'[models.{LATE}]\npath = "late"')

        def start(port: int) -> servers.Server:
            settings: Json = {
                "models_dir": models_dir,
                "catalog": folder / "late.toml",
                "workers": 2,
                "proxy_hops": 1,
            }
            return stack.enter_context(servers.tokencount(port=port, **settings))

        instances = [start(port) for port in ports]
        load = Load(
            stack.enter_context(servers.nginx(ports)).port, [e.id for e in entries], total, minutes * 60
        )
        pool = stack.enter_context(ThreadPoolExecutor(clients))
        stack.callback(load.stop)
        running = [pool.submit(load.run_client) for _ in range(clients)]
        load.wait_for(0.1)
        early = sum(instance.pss_megabytes() for instance in instances)
        _inject_faults(
            load, instances, start, next(e for e in entries if e.format == "jinja"), folder / "late"
        )
        for client in running:
            client.result()
        late = sum(instance.pss_megabytes() for instance in instances)

    print(f"{len(load.counts):,} of {total:,} requests answered in {time.monotonic() - started:.0f} s")
    print(f"failures: {dict(load.failures) or 'none'}")
    print(
        f"total PSS: {early:.0f} MB after a tenth, {late:.0f} MB at the end ({late / early - 1:+.1%})",
        flush=True,
    )
    wrong = _wrong_counts(load, ModelCache(catalogue))
    print(f"wrong counts: {wrong[:20] or 'none'}")
    sys.exit(bool(wrong or load.failures or len(load.counts) < total or late > 1.1 * early))


def _inject_faults(
    load: Load,
    instances: list[servers.Server],
    start: Callable[[int], servers.Server],
    source: Entry,
    late: Path,
) -> None:
    load.wait_for(0.2)
    print("killing a worker", flush=True)
    instances[0].workers()[0].kill()
    load.wait_for(0.3)
    print("restarting an instance", flush=True)
    instances[1].process.terminate()
    instances[1].process.wait(60)
    instances[1] = start(instances[1].port)
    load.wait_for(0.5)
    print("adding a model, then truncating its vocabulary", flush=True)
    load.expect_late_model(503)
    late.mkdir()
    for file in filter(Path.is_file, source.folder.iterdir()):
        shutil.copyfile(file, late / file.name)
    load.expect_late_model(200)
    (late / "tokenizer.json").write_bytes((late / "tokenizer.json").read_bytes()[:100_000])
    load.expect_late_model(503)


def _wrong_counts(load: Load, cache: ModelCache) -> list[int]:
    """Count every request again in this process, with the reference encoder."""
    reader = counter.Counter(cache, request_options=False)
    wrong = []
    for first, name in enumerate(load.models):
        entry = cache.catalogue.require(name)
        model = replace(
            cache.get(entry), encoder=Encoder(read_files(entry, entry.folder).vocabulary, fast=None)
        )
        for number in load.counts.keys() & range(first, load.total, len(load.models)):
            job = reader.prepare(*request_number(number, load.models), Tally(0))
            if model.count(job.subject).tokens != load.counts[number]:
                wrong.append(number)
    return wrong


if __name__ == "__main__":
    main()

"""`tokencount count`."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import click
from tqdm import tqdm

from app.cli import inputs
from app.cli.tables import complain, describe, echo_table
from app.cli.totals import Totals
from app.counter import Counter, Job
from app.endpoints import ENDPOINTS, Endpoint
from app.settings import Settings
from tokencount.conversation import Json
from tokencount.dialects.strict_json import parse_body
from tokencount.errors import ConfigError, RequestError
from tokencount.explain.parts import explain
from tokencount.hosts.table import HOSTS
from tokencount.limits import Tally
from tokencount.models.cache import ModelCache
from tokencount.models.catalogue import Catalogue, load_catalogue
from tokencount.models.names import resolve, with_host

LARGEST_PARTS = 10
_SPREAD = ("requests", "median", "p95", "max")


@click.command()
@click.argument("paths", nargs=-1)
@click.option(
    "--model",
    metavar="NAME",
    help="An id, alias, hub name or folder. With --request it overrides each body's own.",
)
@click.option("--host", type=click.Choice(list(HOSTS)), help="The engine whose layout counts.")
@click.option("--all-models", is_flag=True, help="Compare every model that is on disk.")
@click.option(
    "--request",
    "dialect",
    type=click.Choice(list(ENDPOINTS)),
    help="Read a request body in this dialect, or JSON Lines of them, instead of a text.",
)
@click.option("--explain", "with_parts", is_flag=True, help="Show the largest parts of the largest request.")
@click.option(
    "--max", "most", type=click.IntRange(0), metavar="N", help="Exit 1 if an input is over N tokens."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.pass_obj
def count(
    settings: Settings,
    paths: tuple[str, ...],
    model: str | None,
    host: str | None,
    all_models: bool,
    dialect: str | None,
    with_parts: bool,
    most: int | None,
    as_json: bool,
) -> None:
    """Count files, folders or standard input, with no server. Any failure exits 2."""
    if not (model or all_models or dialect):
        raise click.UsageError("give --model ID or --all-models")
    catalogue = load_catalogue(settings)
    if model and not all_models:
        entry = resolve(catalogue, model)
        catalogue, model = Catalogue([entry]), entry.id
    cache = ModelCache(Catalogue([with_host(entry, host) for entry in catalogue]) if host else catalogue)
    counter = Counter(cache, request_options=settings.request_options)
    run = _Run(counter, _model_ids(cache, model, all_models), ENDPOINTS.get(dialect or ""), with_parts, most)
    rows = [row for path in inputs.each_path(paths or [inputs.STANDARD_INPUT]) for row in run.rows(path)]
    if not rows and not run.status:
        raise ConfigError("there is no file to count")
    totals = [{"model": name, **each.as_json(with_spread=bool(dialect))} for name, each in run.totals.items()]
    if as_json:
        click.echo(json.dumps({"inputs": rows, "totals": totals}, indent=2))
    else:
        _print(rows + [{"path": "total", **total} for total in totals if len(rows) > len(totals)], all_models)
    sys.exit(run.status)


def _model_ids(cache: ModelCache, model: str | None, all_models: bool) -> list[str | None]:
    """None stands for the model that each request names."""
    if not all_models:
        return [cache.get(cache.catalogue.require(model)).id if model else None]
    if absent := [entry.id for entry in cache.catalogue if not cache.is_ready(entry)]:
        complain(f"not ready, so left out: {', '.join(absent)}")
    if ready := [entry.id for entry in cache.catalogue if entry.id not in absent]:
        return [*ready]
    raise ConfigError("no model is ready; `tokencount pull` fetches their files")


@dataclass
class _Run:
    counter: Counter
    model_ids: list[str | None]
    dialect: Endpoint | None
    with_parts: bool
    most: int | None
    status: int = 0
    totals: defaultdict[str, Totals] = field(default_factory=lambda: defaultdict(Totals))

    def rows(self, path: str) -> Iterator[Json]:
        totals: defaultdict[str, Totals] = defaultdict(Totals)
        largest: dict[str, tuple[Job, str]] = {}
        try:
            with click.open_file(path, "rb") as file:
                for job, place in self._jobs(file, path):
                    if self._count(job, place, totals):
                        largest[job.model.id] = job, place
        except OSError as error:
            self._fail(path, error.strerror or str(error))
        for name, (job, place) in largest.items():
            row = {"path": path, "model": name, **totals[name].as_json(with_spread=bool(self.dialect))}
            yield row | self._parts(job, place) if self.with_parts else row

    def _jobs(self, file: IO[bytes], path: str) -> Iterator[tuple[Job, str]]:
        is_empty = True
        size = None if path == inputs.STANDARD_INPUT else os.fstat(file.fileno()).st_size
        with tqdm(total=size, unit="B", unit_scale=True, delay=0.5, leave=False, disable=None) as progress:
            for body in inputs.requests(file) if self.dialect else inputs.whole(file):
                is_empty = False
                place = f"{path}:{body.line}" if self.dialect else path
                try:
                    yield from ((job, place) for job in self._prepare(body.data))
                except RequestError as error:
                    self._fail(place, error)
                progress.update(len(body.data))
        if is_empty:
            self._fail(path, "holds no request")

    def _prepare(self, data: bytes) -> Iterator[Job]:
        text = inputs.decode(data)
        if self.dialect is None:
            Tally(len(data)).add_long_runs(text)
            models = self.counter.models
            yield from (
                Job(models.get(models.catalogue.require(name or "")), text) for name in self.model_ids
            )
            return
        request = parse_body(text)
        for name in self.model_ids:
            named = request | {"model": name} if name and isinstance(request, dict) else request
            yield self.counter.prepare(self.dialect, named, Tally(len(data)))

    def _count(self, job: Job, place: str, totals: defaultdict[str, Totals]) -> bool:
        """Add the job's count, and say whether it is the file's largest so far."""
        try:
            counted = job.model.count(job.subject)
        except RequestError as error:
            self._fail(f"{place}: {job.model.id}", error)
            return False
        if self.most is not None and counted.tokens > self.most:
            complain(f"{place}: {counted.tokens} tokens for {job.model.id}, over {self.most}")
            self.status = max(self.status, 1)
        is_largest = counted.tokens > totals[job.model.id].largest
        totals[job.model.id].add(counted)
        self.totals[job.model.id].add(counted)
        return is_largest

    def _parts(self, job: Job, place: str) -> Json:
        try:
            parts = explain(*job).parts
        except RequestError as error:
            self._fail(place, error)
            return {}
        return {"explained": place, "parts": sorted(parts, key=lambda part: -part["tokens"])[:LARGEST_PARTS]}

    def _fail(self, place: str, problem: str | RequestError) -> None:
        complain(f"{place}: {describe(problem)}")
        self.status = 2


def _print(rows: list[Json], all_models: bool) -> None:
    spread = _SPREAD if any(row.get("requests", 1) > 1 for row in rows) else ()
    several_models = all_models or len({row["model"] for row in rows}) > 1
    table: list[list[str | int]] = [["tokens", *spread, "", "", ""]] if spread else []
    for row in rows:
        model = row["model"] if several_models else ""
        table.append(
            [row["tokens"], *(row[key] for key in spread), model, row["path"], " ".join(row["notes"])]
        )
    echo_table(table)
    for row in rows:
        if "parts" in row:
            click.echo()
            echo_table([[f"The largest parts of {row['explained']} for {row['model']}:"]])
            echo_table([[p["tokens"], p["path"], p.get("name") or p.get("role", "")] for p in row["parts"]])

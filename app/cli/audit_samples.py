"""The requests that `tokencount audit` compares: its own, or those in the operator's files."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import click

from app.cli import inputs
from app.cli.audit_cases import CASES
from tokencount.conversation import Json
from tokencount.dialects.base import Dialect
from tokencount.dialects.chat import CHAT
from tokencount.dialects.strict_json import parse_body
from tokencount.dialects.table import dialect_of
from tokencount.errors import RequestError


class Sample(NamedTuple):
    name: str
    dialect: Dialect
    body: Json


class Failure(NamedTuple):
    """A request, or a whole file, that cannot be compared."""

    name: str
    problem: str


BUILT_IN = [Sample(name, CHAT, body) for name, body in CASES.items()]


def read_samples(names: Iterable[str], dialect: Dialect | None) -> Iterator[Sample | Failure]:
    for path in inputs.each_path(names):
        try:
            with click.open_file(path, "rb") as file:
                found = [_sample(path, body, dialect) for body in inputs.requests(file)]
        except OSError as error:
            found = [Failure(path, error.strerror or str(error))]
        yield from found or [Failure(path, "holds no request")]


def _sample(path: str, body: inputs.Body, dialect: Dialect | None) -> Sample | Failure:
    name = f"{path}:{body.line}" if body.is_line else path
    try:
        request = parse_body(inputs.decode(body.data))
    except RequestError as error:
        return Failure(name, str(error))
    if not isinstance(request, dict):
        return Failure(name, "expected an object")
    return Sample(name, dialect or dialect_of(request), request)

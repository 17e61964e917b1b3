"""`tokencount audit`."""

import json
import os
import sys

import click
import httpx2

from app.cli.audit_cases import CASES
from app.cli.tables import echo_table, printable
from app.counter import Counter
from app.endpoints import CHAT
from app.settings import Settings
from tokencount.conversation import Json
from tokencount.dialects.base import nested
from tokencount.errors import ConfigError, RequestError
from tokencount.models.cache import ModelCache
from tokencount.models.catalogue import load_catalogue

KEY_VARIABLE = "TOKENCOUNT_ENGINE_KEY"


class _NoFigureError(Exception):
    """The engine answered, but gave no count for this conversation."""


@click.command()
@click.option("--model", required=True, metavar="ID", help="The model whose counts are checked.")
@click.option("--url", required=True, metavar="ENGINE", help="An OpenAI-compatible engine's base URL.")
@click.option("--engine-model", metavar="NAME", help="The engine's name for the model, if it is not ID.")
@click.pass_obj
def audit(settings: Settings, model: str, url: str, engine_model: str | None) -> None:
    """Compare our counts with what an engine bills. Its key is read from TOKENCOUNT_ENGINE_KEY.

    Exits 1 on a difference, and 2 if the comparison could not be finished.
    """
    cache = ModelCache(load_catalogue(settings))
    cache.get(cache.catalogue.require(model))
    counter = Counter(cache, request_options=False)
    endpoint = _endpoint(url)
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{KEY_VARIABLE} holds characters that a header cannot")
    click.echo(f"Sending {len(CASES)} requests, each with max_tokens 1, to {_shown(endpoint)}")

    rows: list[list[str | int]] = [["conversation", "ours", "engine", "difference", ""]]
    differences = []
    with httpx2.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=120) as client:
        for name, case in CASES.items():
            try:
                (ours,) = counter.count(CHAT, json.dumps({"model": model, **case}).encode()).counts
                theirs = _billed(client, endpoint, {"model": engine_model or model, **case}, key)
            except (RequestError, _NoFigureError) as error:
                rows.append([name, "", "", "", str(error)])
                continue
            differences.append(theirs - ours.tokens)
            rows.append([name, ours.tokens, theirs, differences[-1], " ".join(sorted(ours.notes))])
    echo_table(rows)
    click.echo(_verdict(differences))
    sys.exit(1 if any(differences) else 2 if len(differences) < len(CASES) else 0)


def _endpoint(url: str) -> httpx2.URL:
    try:
        base = httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise ConfigError(f"--url: {error}") from None
    if base.scheme not in ("http", "https") or not base.host:
        raise ConfigError("--url must start with http:// or https://")
    path = base.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return base.copy_with(path=f"{path}/chat/completions")


def _shown(endpoint: httpx2.URL) -> str:
    return str(endpoint.copy_with(userinfo=b"", query=None))


def _billed(client: httpx2.Client, endpoint: httpx2.URL, request: Json, key: str) -> int:
    try:
        response = client.post(endpoint, json=request | {"max_tokens": 1})
    except httpx2.HTTPError as error:
        raise ConfigError(printable(f"cannot reach {_shown(endpoint)}: {error!r}")) from None
    if response.status_code in (401, 403):
        raise ConfigError(f"the engine answered {response.status_code}; set {KEY_VARIABLE} to its key")
    if not response.is_success:
        said = response.text.replace(key, "[key]") if key else response.text
        raise _NoFigureError(f"the engine answered {response.status_code}: {said[:200]}")
    try:
        tokens = nested(response.json(), "usage", "prompt_tokens")
    except ValueError:
        tokens = None
    if not isinstance(tokens, int):
        raise _NoFigureError("the engine's reply has no usage.prompt_tokens")
    return tokens


def _verdict(differences: list[int]) -> str:
    if not any(differences):
        missing = len(CASES) - len(differences)
        return f"{missing} of {len(CASES)} could not be compared." if missing else "Every count agrees."
    if len(differences) > 1 and len(set(differences)) == 1:
        return (
            f"A constant offset of {differences[0]:+} tokens: the engine has another thinking mode, effort "
            "or fixed system prompt. The catalogue's `options` can match the first two."
        )
    return f"{sum(map(bool, differences))} of {len(differences)} counts differ, and not by a constant amount."

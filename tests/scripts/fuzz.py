"""`make fuzz`: damaged bodies and odd tool schemas at random, on every model, until the time is up."""

import faulthandler
import tempfile
import time
from pathlib import Path

import click
from hypothesis import HealthCheck, given, settings

from app.settings import Settings
from tests.support import rules, tiny
from tests.support.api import CHAT, Api, tool, user
from tests.support.damage import damaged_bodies, odd_schemas

SECONDS_TO_A_HANG = 20


@click.command()
@click.option("--minutes", type=float, default=10, show_default=True)
def main(minutes):
    """Uses the models in TOKENCOUNT_MODELS_DIR, or tiny ones if it has none."""
    with tempfile.TemporaryDirectory() as folder:
        api = Api(models_dir=Settings.from_environment().models_dir, request_options=True)
        if api.get("/readyz").status_code != 200:
            root = tiny.write_all(Path(folder))
            api = Api(models_dir=root, catalogue=root / "tiny.toml", request_options=True)
        click.echo(f"{fuzz(api, time.monotonic() + minutes * 60):,} bodies, no 5xx and no hang")


def fuzz(api, deadline):
    models = [model["id"] for model in api.get("/v1/models").json["data"] if model["ready"]]
    with_schema = odd_schemas.map(
        lambda odd: (CHAT, {"messages": [user("hi")], "tools": [tool(parameters=odd)]})
    )
    tried = 0

    @settings(max_examples=500, deadline=None, database=None, suppress_health_check=HealthCheck)
    @given(damaged_bodies() | with_schema)
    def check(request):
        nonlocal tried
        tried += 1
        faulthandler.dump_traceback_later(SECONDS_TO_A_HANG, exit=True)
        for model in models:
            rules.never_a_server_error(api, model, *request)
        faulthandler.cancel_dump_traceback_later()

    while time.monotonic() < deadline:
        check()
    return tried


if __name__ == "__main__":
    main()

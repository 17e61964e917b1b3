"""Runs the `tokencount` command."""

import os
import subprocess

from click.testing import CliRunner

from app.cli import main
from bench.servers import BIN, environment

# A test's hub is on loopback, whatever proxy and hub the machine has.
DIRECT = {
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    "HF_HUB_OFFLINE": "0",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
}


def in_process(*arguments, given=None, **variables):
    unset = dict.fromkeys(name for name in os.environ if name.startswith("TOKENCOUNT_"))
    variables = unset | DIRECT | {name: str(value) for name, value in variables.items()}
    return CliRunner().invoke(main, list(map(str, arguments)), given, variables, catch_exceptions=False)


def start(*arguments, before=None, **variables):
    return subprocess.Popen(
        [BIN / "tokencount", *map(str, arguments)],
        env=environment(DIRECT | variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=before,
    )


def run(*arguments, **options):
    """The exit status, and all that was printed."""
    with start(*arguments, **options) as process:
        try:
            output, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode, output

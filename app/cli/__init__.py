"""The `tokencount` command."""

import os
import signal
import sys
from typing import Any

import click

from app.cli.acting import diff, fit, split
from app.cli.audit import audit
from app.cli.count import count
from app.cli.keys import keys
from app.cli.models import models, pull
from app.cli.serve import quickstart, serve
from app.cli.tables import describe
from app.settings import Settings
from tokencount.errors import Error


class _Failure(click.ClickException):
    exit_code = 2  # 1 is for an answer: over `--max`, a difference in an audit, a model not pulled.


class _Command(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit.
            sys.exit(128 + signal.SIGPIPE)  # As other commands end for `| head`. 1 would mean an answer.
        except (Error, OSError) as error:
            raise _Failure(describe(error)) from None


@click.group(cls=_Command, commands=[serve, quickstart, pull, models, keys, count, fit, split, diff, audit])
@click.version_option(package_name="tokencount")
@click.pass_context
def main(context: click.Context) -> None:
    """Exact token counts for open-weight models. Settings come from TOKENCOUNT_* variables."""
    context.obj = Settings.from_environment()

"""The `tokencount` command."""

import os
import signal
import sys
from pkgutil import resolve_name
from typing import Any

import click

from app.cli.tables import describe
from app.settings import Settings
from tokencount.errors import Error

# Each is imported when it is asked for: `count` must not wait for Flask, gunicorn or an HTTP client.
_MODULES = {
    **dict.fromkeys(("serve", "quickstart"), "serve"),
    **dict.fromkeys(("pull", "models"), "models"),
    **dict.fromkeys(("fit", "split", "diff"), "acting"),
    **{name: name for name in ("keys", "count", "audit")},
}


class _Failure(click.ClickException):
    exit_code = 2  # 1 is for an answer: over `--max`, a difference in an audit, a model not pulled.


class _Command(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_MODULES, *self.commands})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            self.commands.setdefault(cmd_name, resolve_name(f"app.cli.{_MODULES[cmd_name]}:{cmd_name}"))
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit.
            sys.exit(128 + signal.SIGPIPE)  # As other commands end for `| head`. 1 would mean an answer.
        except (Error, OSError) as error:
            raise _Failure(describe(error)) from None


@click.group(cls=_Command)
@click.version_option(package_name="tokencount")
@click.pass_context
def main(context: click.Context) -> None:
    """Exact token counts for open-weight models. Settings come from TOKENCOUNT_* variables."""
    context.obj = Settings.from_environment()

"""The `tokencount` command."""

import logging
from typing import Any

import click

from app.cli.audit import audit
from app.cli.count import count
from app.cli.keys import keys
from app.cli.models import models, pull
from app.cli.serve import quickstart, serve
from app.exceptions import ConfigError, ModelUnavailableError
from app.settings import Settings


class _Failure(click.ClickException):
    exit_code = 2  # 1 is for an answer: over `--max`, a difference in an audit, a model not pulled.


class _Command(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly for `| head`.
        except (ConfigError, OSError) as error:
            raise _Failure(str(error)) from None
        except ModelUnavailableError as error:
            raise _Failure(f"{error.reason}; `tokencount pull` fetches a model's files") from None


@click.group(cls=_Command, commands=[serve, quickstart, pull, models, keys, count, audit])
@click.version_option(package_name="tokencount")
@click.pass_context
def main(context: click.Context) -> None:
    """Exact token counts for open-weight models. Settings come from TOKENCOUNT_* variables."""
    logging.getLogger("app").addHandler(logging.NullHandler())
    context.obj = Settings.from_environment()

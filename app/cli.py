"""The `affordex` command."""

import importlib
import logging
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from ..domain.errors import AffordexError, UsageError
from . import commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in pkgutil.iter_modules(commands.__path__):
    command = getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=module.name)
    else:
        app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"affordex {version('affordex')}")
        raise typer.Exit


@app.callback()
def affordex(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Finds the object for a job in your photos."""


def main() -> None:
    log = logging.getLogger("affordex")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="affordex")
    except AffordexError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)

"""The `affordex` command."""

import importlib
import io
import logging
import os
import pkgutil
import re
import signal
import sys
import threading
from typing import Annotated

import typer

from .. import __version__
from ..domain.errors import AffordexError, UsageError
from ..pipelines.damage import reports_damage
from . import commands
from .single_options import refuse_repeats

RESUMABLE = ("build", "compact", "demo", "enroll", "evaluate", "forget", "score", "train", "verify")
SECONDS_TO_STOP = 2
INTERRUPTED = 130

_interrupted = threading.Event()


def _summary(command: object) -> str:
    """Its first sentence. Given as a short help, that is wrapped where Click would cut it off."""
    return re.split(r"(?<=\.)\s", command.__doc__ or "")[0]


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in pkgutil.iter_modules(commands.__path__):
    command = getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
    if isinstance(command, typer.Typer):
        for each in command.registered_commands:
            each.short_help = _summary(each.callback)
            each.callback = each.callback and reports_damage(each.callback)
        app.add_typer(command, name=module.name)
    else:
        app.command(short_help=_summary(command))(reports_damage(command))
refuse_repeats(app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"affordex {__version__}")
        raise typer.Exit


@app.callback()
def affordex(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Finds the object for a job in your photos."""
    on_main = threading.current_thread() is threading.main_thread()
    if context.invoked_subcommand in RESUMABLE and on_main and signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)


def _interrupt(*_: object) -> None:
    """A store survives a kill, so a job that is slow to unwind need not be waited for."""
    if _interrupted.is_set():
        os._exit(INTERRUPTED)
    _interrupted.set()
    os.write(2, b"\nInterrupted. Finished work is kept: run the same command again to resume.\n")
    timer = threading.Timer(SECONDS_TO_STOP, os._exit, [INTERRUPTED])
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def main() -> None:
    log = logging.getLogger("affordex")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Into a file or a pipe, Windows would write its local code page, which lacks most scripts.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="affordex")
    except BaseException as error:
        # Libraries turn an interrupt into errors of their own.
        if _interrupted.is_set():
            sys.exit(INTERRUPTED)
        if isinstance(error, ModuleNotFoundError):
            sys.exit(f"Error: This needs the module {error.name}, which is not installed.")
        if not isinstance(error, AffordexError):
            raise
        print(f"Error: {error.with_flags}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)

"""`affordex bundle`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from .. import options
from ..terminal import say


def bundle(
    folder: Annotated[Path, Argument(help="A new folder.")],
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="A model to take. May be repeated. Default: the enrolled tools.")
    ] = None,
    processor: Annotated[
        Literal["bf16", "vnni", "avx2", "other"] | None,
        Option(help="The kind that the on-board computer has; ARM is `other`. Default: this machine's."),
    ] = None,
    speech: Annotated[bool, Option("--speech", help="Also take the networks for `find --audio`.")] = False,
    store: options.Store = None,
) -> None:
    """Write all that an on-board computer needs to find, enrol and watch, without torch and offline."""
    from ...pipelines.bundle import bundle as job

    made = job(folder, models=model or (), processor=processor, speech=speech, store=store)
    models = ", ".join(made.models) or "no model of yours"
    say(f"Wrote {made.path}: {made.size / 1e9:.1f} GB for a processor of the kind {made.processor}, with {models}.")
    say("Copy it to the on-board computer, and run this in it:")
    say(f"  pip install {shlex.quote(made.wheel.name)}")
    say('  export AFFORDEX_CACHE="$PWD/cache" AFFORDEX_STORE="$PWD/store"')

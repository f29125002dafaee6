"""`affordex demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import options
from ..terminal import say, show_frame
from .build import show_summary
from .find import show_answer


def demo(
    photos: Annotated[Path | None, Argument(help="Your own photos, in place of the samples.")] = None,
    out: Annotated[Path, Option(metavar="PICTURE", help="Where to save the picture.")] = Path("affordex-demo.png"),
    overwrite: options.Overwrite = False,
    store: options.Store = None,
) -> None:
    """Build a few photos, answer three tasks, save a picture and show one SQL query."""
    from ...pipelines.demo import demo as job
    from ..progress import ShownStages

    result = job(photos, store, out, ShownStages(), overwrite)
    show_summary(result.built)
    elsewhere = f" --store {shlex.quote(store)}" if store else ""
    for answer in result.answers:
        print()
        show_answer(
            answer, f'$ affordex find "{answer.entry.task}" --dataset {shlex.quote(result.built.dataset)}{elsewhere}'
        )
    print()
    show_frame(result.rows, f'$ affordex sql "{result.query}"{elsewhere}')
    if result.picture:
        say(f"Saved {result.picture}.")

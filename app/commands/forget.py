"""`affordex forget`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from .. import options
from ..terminal import counted, say

if TYPE_CHECKING:
    from ...pipelines.upkeep.forget import DeletionPlan

PHOTOS_SHOWN = 10
WHAT = (
    "dataset, run, model or photo. Or missing: photos that were deleted from a built folder. "
    "Or history: what runs and models were before they changed. "
    "Or leftovers: what stopped jobs wrote and nothing uses."
)
BEFORE = "Only photos added, or other things last changed, before this: 2026-03-01, '2026-03-01 14:30' or 30d."


def forget(
    what: Annotated[
        Literal["dataset", "run", "model", "photo", "missing", "history", "leftovers"], Argument(help=WHAT)
    ],
    names: Annotated[list[str] | None, Argument(help="Names. For photos: paths, folders, file names or ids.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Only this dataset's photos or runs.")] = None,
    before: Annotated[str | None, Option(metavar="TIME", help=BEFORE)] = None,
    after: Annotated[str | None, Option(metavar="TIME", help="As --before, for this time or later.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
    store: options.Store = None,
) -> None:
    """Remove a dataset, run, model or photo from the store, with what only it used. Your files stay."""
    from ...pipelines.upkeep.compact import GRACE_HOURS
    from ...pipelines.upkeep.forget import forget as job

    def confirm(loss: "DeletionPlan") -> bool:
        _show(loss)
        return not dry_run and (yes or _agreed())

    loss = job(what, names or (), dataset=dataset, before=before, after=after, store=store, confirm=confirm)
    if loss is None:
        say("Nothing was forgotten." + ("" if dry_run else " Answer y, or add --yes."))
        raise Exit(0 if dry_run else 1)
    if not loss:
        return say("There is nothing of that kind left to forget.")
    say(
        f"Forgotten, in history too. It leaves the disk with the first build, score or compact after a grace "
        f"period of {GRACE_HOURS} hours, or now with `affordex compact --grace-hours 0`."
    )


def _show(loss: "DeletionPlan") -> None:
    say("This will go, and cannot be brought back:")
    for kind, names in (("dataset", loss.datasets), ("run", loss.runs), ("model", loss.models)):
        for name in names:
            say(f"  the {kind} {name!r}")
    for name in loss.untaught:
        say(f"  examples that were enrolled in the model {name!r}")
    if loss.photos:
        say(f"  {counted(len(loss.photos), 'photo')}:")
    for dataset, place in loss.photos[:PHOTOS_SHOWN]:
        say(f"    {place} (in {dataset!r})")
    if len(loss.photos) > PHOTOS_SHOWN:
        say(f"    and {len(loss.photos) - PHOTOS_SHOWN:,} more")
    say("  rows: " + ", ".join(f"{count:,} of {table}" for table, count in loss.rows.items()))
    for note in loss.notes:
        say(note)


def _agreed() -> bool:
    print("Forget it? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (sys.stdin and sys.stdin.isatty()):
        say("")
    return answer.strip().lower() in ("y", "yes")

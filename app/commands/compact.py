"""`affordex compact`."""

from typing import Annotated

from typer import Option

from .. import options
from ..terminal import counted, say, show_frame

GRACE = (
    "Keep replaced files this long, for readers that began before. Default: 24. "
    "0 frees them at once, forgotten data included, and may fail a job that is reading."
)


def compact(
    grace_hours: Annotated[int | None, Option("--grace-hours", "--grace", metavar="N", help=GRACE)] = None,
    store: options.Store = None,
) -> None:
    """Merge small files and free space. Other jobs may run meanwhile."""
    from ...pipelines.upkeep.compact import GRACE_HOURS
    from ...pipelines.upkeep.compact import compact as job
    from ..progress import ShownStages

    hours = GRACE_HOURS if grace_hours is None else grace_hours
    done = job(store, grace_hours=hours, stages=ShownStages())
    show_frame(done.tables)
    before, after, waiting = (int(done.tables[name].sum()) for name in ("files_before", "files_after", "bytes_waiting"))
    say(f"{counted(before, 'file')} became {after:,}. Freed {max(done.bytes_freed, 0) / 1e6:,.1f} MB.")
    if waiting > 0:
        say(
            f"{waiting / 1e6:,.1f} MB of replaced files stay for readers. A compaction frees them once they are "
            f"{counted(max(hours, 1), 'hour')} old."
        )

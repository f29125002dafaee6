"""`affordex status`."""

from .. import options
from ..terminal import show_frame


def status(store: options.Store = None) -> None:
    """Show the store's datasets, runs and models."""
    from ...pipelines.status import status as job

    found = job(store)
    show_frame(found.datasets, f"Datasets in {found.store}")
    for title, rows in (("Runs", found.runs), ("Models", found.models), ("Unfinished builds", found.unfinished_builds)):
        if len(rows):
            print()
            show_frame(rows, title)

"""Refuses labels that would not fit in memory, before they are read."""

from pathlib import Path

import psutil

from ...domain.errors import AffordexError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
SURELY_FITS = 100_000_000


def require_memory(needed: int, what: str) -> None:
    """`needed` is in bytes, and `what` is the subject of the message."""
    if needed > SURELY_FITS and needed > (free := free_memory()):
        raise AffordexError(
            f"{what} would take about {needed / 1e9:,.1f} GB of memory, and the limit here is {free / 1e9:,.1f} GB. "
            "Split the labels, and import one part at a time."
        )


def free_memory() -> int:
    free = psutil.virtual_memory().available
    try:
        return min(free, int(CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):
        return free

"""Turns what the file system and delta-rs raise into one message that names the cause."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deltalake.exceptions import DeltaError

from ..domain.errors import AffordexError

FULL = ("No space left", "quota exceeded")
LOG_BYTES = 2_000_000
"""Room for the commits of one job."""
# delta-rs passes the system's errors on as text.
CAUSES = {
    "No space left": "the disk is full. Free some space, or move the store, and run the same command again",
    "quota exceeded": "the disk quota is used up. Free some space, and run the same command again",
    "Read-only file system": "it is on a read-only file system. Copy it to a place where you can write",
    "Permission denied": "it is read-only for you (permission denied). Change that, or work on a copy",
    "not supported": "its file system lacks hard links, which Delta Lake needs to commit. Move it to another disk",
    "not permitted": "it is read-only, or its file system lacks the hard links that Delta Lake needs to commit",
}


class Damaged(AffordexError):
    """A file of the store is missing or cannot be read."""


class DiskFull(AffordexError):
    """A write failed for lack of room."""


def damaged(what: str) -> Damaged:
    return Damaged(f"{what}. Run `affordex verify` to see what repairs it.")


def is_fault(error: BaseException) -> bool:
    # A panic in Rust is a BaseException of a class that cannot be imported.
    return isinstance(error, OSError | DeltaError) or type(error).__name__ == "PanicException"


def one_line(error: BaseException) -> str:
    return " ".join(re.sub(r"\x1b\[\d*m", "", str(error)).split())


def known_cause(error: BaseException) -> str | None:
    return next((cause for sign, cause in CAUSES.items() if sign in str(error)), None)


def unwritable(store: object, error: BaseException) -> AffordexError:
    cause = known_cause(error) or one_line(error)
    kind = DiskFull if any(sign in str(error) for sign in FULL) else AffordexError
    return kind(f"Could not write to the store {store}: {cause}. Nothing committed was lost.")


@contextmanager
def needing_room(size: Callable[[], int]) -> Iterator[None]:
    """On a full disk, says how many bytes the work needs."""
    try:
        yield
    except DiskFull as error:
        megabytes = math.ceil((size() + LOG_BYTES) / 1e6)
        raise AffordexError(f"{error} This needs up to {megabytes:,} MB of free space.") from error


@contextmanager
def writing(store: object) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not is_fault(error):
            raise
        raise unwritable(store, error) from error

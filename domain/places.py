"""Where a store or a photo is: on this machine, or in an S3 bucket."""

import contextlib
import os
from pathlib import Path

from .errors import UsageError

S3 = "s3:/"


def is_remote(place: str | Path) -> bool:
    """One slash is enough, since `Path` drops the second."""
    return str(place).startswith(S3)


def located(place: str | Path) -> Path:
    """A path that reads and writes wherever `place` is."""
    if not is_remote(place):
        return Path(place)
    from .s3_paths import S3Path

    return place if isinstance(place, S3Path) else S3Path(place)


def cache_root() -> Path:
    """The folder for what this machine can make again."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("AFFORDEX_CACHE") or user_cache_path("affordex"))


def fetched(place: str | Path) -> Path:
    """As `located`, with an object's bytes at hand, so that an outage stops the job and is blamed on no photo."""
    path = located(place)
    if is_remote(path):
        # Opening it raises a fault of the object itself again.
        with contextlib.suppress(OSError):
            path.read_bytes()
    return path


def require_local(place: str | Path) -> None:
    if is_remote(place):
        raise UsageError(f"Only photos and stores can be on S3. Give a path on this machine for {located(place)}.")

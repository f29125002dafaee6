"""Where a store or a photo is: on this machine, or in an S3 bucket."""

import os
from pathlib import Path, PurePosixPath

from .errors import UsageError

S3 = "s3:/"


def is_remote(place: str | Path) -> bool:
    """One slash is enough, since `Path` drops the second."""
    return str(place).startswith(S3)


def as_url(place: str | Path) -> str:
    """The one spelling of a place on S3."""
    return f"{S3}/{'/'.join(PurePosixPath(str(place)).parts[1:])}"


def cache_root() -> Path:
    """The folder for what this machine can make again."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("AFFORDEX_CACHE") or user_cache_path("affordex"))


def require_local(place: str | Path) -> None:
    if is_remote(place):
        raise UsageError(f"Only photos and stores can be on S3. Give a path on this machine for {as_url(place)}.")

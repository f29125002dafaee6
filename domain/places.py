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


def real_place(place: str | Path) -> str:
    """The spelling under which a folder's files are listed: absolute, and through no link."""
    return as_url(place) if is_remote(place) else os.path.realpath(Path(place).expanduser())


def with_slashes(place: str | Path) -> str:
    """As labels, Polars and S3 spell paths, also on Windows."""
    return str(place).replace(os.sep, "/")


def is_under(path: str | None, folder: str) -> bool:
    """`path` is in the folder at any depth, or is the folder."""
    return path is not None and f"{with_slashes(path)}/".startswith(f"{with_slashes(folder).rstrip('/')}/")


def cache_root() -> Path:
    """The folder for what this machine can make again."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("AFFORDEX_CACHE") or user_cache_path("affordex"))


def require_local(place: str | Path) -> None:
    if is_remote(place):
        raise UsageError(f"Only photos and stores can be on S3. Give a path on this machine for {as_url(place)}.")

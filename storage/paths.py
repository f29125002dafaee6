"""Paths that may be on S3. Only such a path imports an S3 library."""

from pathlib import Path
from typing import cast

from ..domain.places import as_url, is_remote


def located(place: str | Path) -> Path:
    """On S3 this is a `UPath`: it has the methods of a `Path`, and `open` or `os` raise when they are given one."""
    if not is_remote(place):
        return Path(place)
    from . import s3

    return cast(Path, s3.path(as_url(place)))


def read_bytes(place: str | Path) -> bytes:
    """On S3 it takes one request, and an outage is an `AffordexError`."""
    if not is_remote(place):
        return Path(place).read_bytes()
    from . import s3

    return s3.read(as_url(place))


def is_file(place: str | Path) -> bool:
    """`UPath.is_file` would take an outage for a missing object."""
    if not is_remote(place):
        return Path(place).is_file()
    from . import s3

    try:
        return bool(s3.head(as_url(place)))
    except OSError as error:
        # Reading it will name the cause.
        return isinstance(error, PermissionError)

"""Errors that name the file and the place in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError, UsageError
from ...domain.places import require_local
from ...domain.tasks import task_name
from .memory import require_memory


def error_at(path: Path, place: str, cause: str) -> AffordexError:
    return AffordexError(f"{path}, {place}: {cause}")


def refuse(rows: pl.DataFrame, wrong: pl.Expr, path: Path, place: str, cause: str) -> None:
    """Raises for the first row that is `wrong`. `place` and `cause` are templates of its columns and its `index`."""
    found = rows.select(pl.arg_where(wrong).first()).item()
    if found is not None:
        row = {"index": found, **rows.row(found, named=True)}
        raise error_at(path, place.format(**row), cause.format(**row))


def task_at(text: str, path: Path, place: str) -> str:
    """`task_name` of a text in a file. A bad one is a fault of the file, and no wrong call."""
    try:
        return task_name(text)
    except UsageError as error:
        raise error_at(path, place, str(error)) from None


@contextmanager
def accessing(path: Path) -> Iterator[None]:
    """Turns the operating system's refusals into messages."""
    require_local(path)
    try:
        yield
    except OSError as error:
        raise AffordexError(f"{error.filename or path}: {error.strerror or error}.") from None
    except MemoryError:
        raise AffordexError(f"{path} does not fit in this process's memory limit. Split it.") from None


def opening(path: Path) -> bytes:
    """Enough of a file's start to tell what it is. Without zero bytes, UTF-16 is recognised too, and then reported."""
    with accessing(path), path.open("rb") as file:
        return file.read(65536).replace(b"\0", b"")


def read_bytes(path: Path, expansion: int) -> bytes:
    """A whole file. Its reader needs about `expansion` bytes of memory for each of its own."""
    with accessing(path):
        require_memory(path.stat().st_size * expansion, f"Reading {path}")
        return path.read_bytes()


def read_text(path: Path) -> str:
    """A UTF-8 file, with or without a byte order mark."""
    try:
        return read_bytes(path, expansion=12).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise error_at(path, f"line {line}", "this is not UTF-8 text. Save the file as UTF-8.") from None

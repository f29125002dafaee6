"""Typed decoding of JSON files into columns. Keys that no type names, such as polygons, cost no memory."""

import codecs
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from .places import accessing, error_at, read_bytes

Id = int | float | str
Box = tuple[float, float, float, float]
Shape = TypeVar("Shape")


def read_json(path: Path, shape: type[Shape], expected: str, expansion: int = 4) -> Shape:
    """The file as `shape`. `expected` is a sentence that says what such a file holds."""
    content = read_bytes(path, expansion).removeprefix(codecs.BOM_UTF8)
    try:
        with accessing(path):
            return msgspec.json.decode(content, type=shape, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        if not place:
            raise error_at(path, "top level", f"{cause}. {expected}") from None
        raise error_at(path, place.strip("`").lstrip("$."), f"{cause}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _malformed(path, content, error) from None


def _malformed(path: Path, content: bytes, error: Exception) -> AffordexError:
    if not content or content.isspace():
        return AffordexError(f"{path} is empty.")
    if content.startswith(b"version https://git-lfs"):
        return error_at(path, "line 1", "this is a Git LFS pointer. Run `git lfs pull` to get the file itself.")
    if isinstance(error, UnicodeDecodeError) or b"\0" in content[:8]:
        return AffordexError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.")
    byte = re.search(r" \(byte (\d+)\)", str(error))
    at = int(byte[1]) if byte else len(content)
    line, column = content.count(b"\n", 0, at) + 1, at - content.rfind(b"\n", 0, at)
    near = content[max(at - 40, 0) : at + 20].decode(errors="replace")
    cause = str(error).replace(byte[0], "") if byte else error
    return error_at(path, f"line {line}, column {column}", f"{cause}, near {near!r}.")


def id_text(id_: Id) -> str:
    """7, 7.0 and "7" are one id, since tools that pass through floats or strings mean the same."""
    return str(int(id_) if type(id_) is float and id_.is_integer() else id_)


def id_column(ids: Iterable[Id | None]) -> pl.Series:
    return pl.Series([None if id_ is None else id_text(id_) for id_ in ids], dtype=pl.String)


def box_columns(boxes: Sequence[Box]) -> dict[str, np.ndarray]:
    flat = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes))
    return dict(zip(COORDINATES, flat.reshape(-1, 4).T, strict=True))

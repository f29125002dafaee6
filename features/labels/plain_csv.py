"""A CSV file of file, task, x, y, w, h. It judges the pairs that it names. In a row with no box, nothing suits."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from .assembly import assemble, merge, tidy_path
from .csv_files import LINE, read_csv, task_column
from .places import opening, refuse
from .tables import Labels

_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_HEADER = re.compile(rb"(?im)(^|[,;\t|\r]|\xef\xbb\xbf)[ \"]*file([ _-]?name)?[ \"]*([,;\t|\r]|$)")
_GROUPED = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def recognises(path: Path) -> bool:
    return _HEADER.search(opening(path)) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    return merge({path: _read_file(path) for path in paths})


def _read_file(path: Path) -> Labels:
    optional = ["class", "preferred", "iscrowd", "image_id"]
    rows = read_csv(path, ["file", "task", *COORDINATES], optional, {"file_name": "file", "filename": "file"})
    if rows.is_empty():
        raise AffordexError(f"{path} has no rows under its header.")
    refuse(rows, pl.col("file").is_null(), path, LINE, "the file is missing.")
    given = pl.sum_horizontal(pl.col(COORDINATES).is_not_null())
    refuse(rows, given.is_between(1, 3), path, LINE, "give all of x, y, w and h, or none to say that nothing suits.")
    rows = rows.with_columns(
        *_coordinates(rows, path),
        _flag(rows, "preferred", path),
        _flag(rows, "iscrowd", path),
        task=task_column(rows, "task", path),
        name=pl.col("task"),
        file_name=tidy_path(pl.col("file")),
    )
    suits = pl.col("x").is_not_null() & pl.col("preferred").fill_null(True)
    cause = "this row says that nothing in {file!r} suits {task!r}, and another row gives a box. Remove one."
    refuse(rows, pl.col("x").is_null() & suits.any().over("file_name", "task"), path, LINE, cause)
    judged = rows.group_by("file_name", maintain_order=True).agg(
        source_id=pl.col("image_id").drop_nulls().first(), tasks=pl.col("task").unique(maintain_order=True)
    )
    boxes = rows.drop_nulls("x")
    classes = boxes.with_columns(pl.col("class").fill_null(pl.col("task")))
    return assemble(judged, boxes.with_columns(task_column(classes, "class", path)), rows.select("task", "name"), {})


def _coordinates(rows: pl.DataFrame, path: Path) -> list[pl.Expr]:
    """Takes decimal points or decimal commas, and refuses a number whose mark might separate thousands."""
    cells = pl.concat(rows[name] for name in COORDINATES).drop_nulls()
    plain = cells.filter(~cells.str.contains(_GROUPED))
    other_mark = "." if plain.str.contains(",", literal=True).any() else ","
    numbers = []
    for name in COORDINATES:
        cell, place = pl.col(name), f"{LINE}, column {name!r}"
        number = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        unsure = cell.str.contains(_GROUPED) & cell.str.contains(other_mark, literal=True)
        refuse(rows, unsure, path, place, f"the {other_mark!r} in {{{name}!r}} may mark thousands. Write it plainly.")
        wrong = cell.is_not_null() & ~number.is_finite().fill_null(False)
        refuse(rows, wrong, path, place, f"{{{name}!r}} is not a finite number.")
        numbers.append(number)
    return numbers


def _flag(rows: pl.DataFrame, name: str, path: Path) -> pl.Expr:
    word = pl.col(name).str.to_lowercase().str.strip_suffix(".0")
    refuse(rows, ~word.is_in(list(_FLAGS)), path, f"{LINE}, column {name!r}", f"{{{name}!r}} is neither 1 nor 0.")
    return word.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)

"""A CSV file with a box a row, as x, y, w, h or as corners. In a row with no box, nothing suits.

With a `task` column, it judges the pairs that it names. With only `class`, it judges every photo on every class.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from .assembly import MAX_SIDE, assemble, merge_files, tidy_path
from .csv_files import LINE, read_csv, task_column
from .fractions import in_pixels
from .places import opening, refuse
from .tables import Labels

_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_CORNERS = ["xmin", "ymin", "xmax", "ymax"]
_LAYOUTS = [["file", subject, *box] for subject in ("task", "class") for box in (COORDINATES, _CORNERS)]
_OPTIONAL = ["class", "preferred", "iscrowd", "difficult", "image_id", "width", "height", "rotation"]
_SPELLINGS = {
    "file": ["file_name", "filename", "image", "image_name", "image_path"],
    "class": ["label", "class_name", "label_name", "category"],
    "width": ["image_width"],
    "height": ["image_height"],
    "rotation": ["angle"],
    **{name: [f"bbox_{word}"] for name, word in zip(COORDINATES, ("x", "y", "width", "height"), strict=True)},
    **{name: [f"{name[0]}_{name[1:]}", f"{name[0]}{1 + name.endswith('max')}"] for name in _CORNERS},
}
_ALIASES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_COLUMN = rb"(?im)(^|[,;\t|\r]|\xef\xbb\xbf)[ \"]*(%b)[ \"]*([,;\t|\r]|$)"
_GROUPED = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def recognises(path: Path) -> bool:
    def has(column: bytes) -> bool:
        return re.search(_COLUMN % column, start) is not None

    start = opening(path)
    return has(rb"file([ _-]?name)?") or (has(rb"image([ _-](name|path))?") and has(rb"x([ _-]?min|1)?|bbox_x"))


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    return replace(merge_files({path: _read_file(path, photos) for path in paths}), explicit=True)


def _read_file(path: Path, photos: Path | None) -> Labels:
    rows = read_csv(path, *_LAYOUTS, optional=_OPTIONAL, aliases=_ALIASES)
    if rows.is_empty():
        raise AffordexError(f"{path} has no rows under its header.")
    refuse(rows, pl.col("file").is_null(), path, LINE, "the file is missing.")
    rows = _with_boxes(rows, path).with_columns(
        *(_flag(rows, name, path) for name in ("preferred", "iscrowd", "difficult")),
        file_name=tidy_path(pl.col("file")),
    )
    entry = [pl.col("image_id").drop_nulls().first().alias("source_id"), pl.col("width", "height").drop_nulls().first()]
    if "task" in rows.columns:
        rows = named = rows.with_columns(task_column(rows, "task", path), name="task")
        suits = pl.col("x").is_not_null() & pl.col("preferred").fill_null(True)
        cause = "this row says that nothing in {file!r} suits {task!r}, and another row gives a box. Remove one."
        refuse(rows, pl.col("x").is_null() & suits.any().over("file_name", "task"), path, LINE, cause)
        entry.append(pl.col("task").unique(maintain_order=True).alias("tasks"))
    else:
        bare = pl.col("x").is_null() & pl.col("class").is_null()
        refuse(rows, bare & ~pl.col("file").str.contains(r"\.\w+$"), path, LINE, "{file!r} is not a photo's name.")
        named = rows.filter(~bare)
        named = named.with_columns(task=task_column(named, "class", path), name="class")
    judged = rows.group_by("file_name", maintain_order=True).agg(entry)
    boxes = named.drop_nulls("x").with_columns(
        pl.col("class").fill_null(pl.col("task")), iscrowd=pl.any_horizontal("iscrowd", "difficult")
    )
    boxes = in_pixels(boxes.with_columns(task_column(boxes, "class", path)), judged, path, photos)
    return assemble(judged, boxes, named.select("task", "name"), {})


def _with_boxes(rows: pl.DataFrame, path: Path) -> pl.DataFrame:
    """With x, y, w, h, width and height as numbers."""
    columns = _CORNERS if "xmin" in rows.columns else COORDINATES
    given = pl.sum_horizontal(pl.col(columns).is_not_null())
    cause = f"give all of {', '.join(columns[:3])} and {columns[3]}, or none to say that nothing suits."
    refuse(rows, given.is_between(1, 3), path, LINE, cause)
    turned = ~pl.col("rotation").str.contains(r"^-?0*[.,]?0*$")
    refuse(rows, turned, path, LINE, "the box has a rotation of {rotation}, about an unknown point. Give its bounds.")
    rows = rows.with_columns(_coordinates(rows, columns, path))
    size = pl.col("width", "height").cast(pl.Float64, strict=False)
    if columns == _CORNERS:
        xs, ys = ("xmin", "xmax"), ("ymin", "ymax")
        rows = rows.with_columns(x=pl.min_horizontal(xs), y=pl.min_horizontal(ys)).with_columns(
            w=pl.max_horizontal(xs) - pl.col("x"), h=pl.max_horizontal(ys) - pl.col("y")
        )
    # Some tools put the box's own size under these names.
    of_box = (pl.col("width") - pl.col("w")).abs().le(1) & (pl.col("height") - pl.col("h")).abs().le(1)
    usable = pl.col("width", "height").is_between(1, MAX_SIDE) & ~of_box.all()
    return rows.with_columns(size).with_columns(pl.when(usable).then(pl.col("width", "height")))


def _coordinates(rows: pl.DataFrame, columns: Sequence[str], path: Path) -> list[pl.Expr]:
    """Takes decimal points or decimal commas, and refuses a number whose mark might separate thousands."""
    cells = pl.concat(rows[name] for name in columns).drop_nulls()
    plain = cells.filter(~cells.str.contains(_GROUPED))
    other_mark = "." if plain.str.contains(",", literal=True).any() else ","
    numbers = []
    for name in columns:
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

"""COCO results: another system's detections or predictions."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
import polars as pl

from ...domain.boxes import COORDINATES
from .assembly import tidy_path
from .coco_classes import COCO_IDS
from .geometry import bounds
from .json_files import Box, Id, box_columns, id_column, read_json
from .places import error_at, opening, refuse, task_at

ROW = "[{index}]"


class _Result(msgspec.Struct, gc=False):
    score: float
    image_id: Id | None = None
    category_id: Id | None = None
    bbox: Box | None = None
    poly: tuple[float, float, float, float, float, float, float, float] | None = None
    category_name: str | None = None
    file_name: str | None = None
    coco_class: Id | None = msgspec.field(default=None, name="COCO_category_id")
    photo_id: str | None = None
    task: str | None = None
    box_id: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None
    selected: bool | None = None


class _Image(msgspec.Struct):
    id: Id
    file_name: str


class _Category(msgspec.Struct):
    id: Id
    name: str


class _Annotations(msgspec.Struct):
    """A COCO label file whose boxes have scores."""

    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Result]

    def results(self) -> list[_Result]:
        files = {each.id: each.file_name for each in self.images}
        names = {each.id: each.name for each in self.categories}
        for row in self.annotations:
            row.file_name, row.category_name = files.get(row.image_id or 0), names.get(row.category_id or 0)
        return self.annotations


def read_results(path: Path) -> pl.DataFrame:
    """source_id (the `image_id`), category_id, class, x, y, w, h, score, box_id and selected, in file order.

    `class` is the row's `category_name`, spelled as a task so that it equals the class of a label. Where the file has
    them, there are also `file_name`, `task`, and `coco_class` with the name for COCO-Tasks' `COCO_category_id`. A row
    with a `box_id` needs no place, a `photo_id` stands for the `image_id`, and a `task` for the category.
    """
    expected = "COCO results are a list of image_id, category_id, bbox and score."
    if re.match(rb'(?s)(\xef\xbb\xbf)?\s*\{.*"images"', opening(path)):
        rows = read_json(path, _Annotations, expected, 6).results()
    else:
        rows = read_json(path, list[_Result], expected, 6)
    results = pl.DataFrame(
        {
            "source_id": id_column(
                [row.photo_id or (row.file_name if row.image_id is None else row.image_id) for row in rows]
            ),
            "category_id": id_column(
                [row.task or row.category_name if row.category_id is None else row.category_id for row in rows]
            ),
            "class": pl.Series([row.task or row.category_name for row in rows], dtype=pl.String),
            **box_columns([row.bbox or _oriented(row, path, index) for index, row in enumerate(rows)]),
            "score": pl.Series([row.score for row in rows], dtype=pl.Float64),
            "box_id": pl.Series([row.box_id for row in rows], dtype=pl.Int64),
            "selected": pl.Series([row.selected for row in rows], dtype=pl.Boolean),
        }
    )
    refuse(results, pl.col("source_id").is_null(), path, ROW, "image_id is missing.")
    refuse(results, pl.col("category_id").is_null(), path, ROW, "category_id is missing.")
    if results["box_id"].count():
        placed = pl.Series([bool(row.bbox or row.poly) for row in rows])
        results = results.with_columns(pl.when(placed).then(pl.col(COORDINATES)))
    finite = pl.all_horizontal(pl.col(*COORDINATES, "score").is_finite())
    refuse(results, ~finite, path, ROW, "bbox [{x}, {y}, {w}, {h}] and score {score} must be finite numbers.")
    if rows and all(row.file_name for row in rows):
        results = results.with_columns(file_name=tidy_path(pl.lit(pl.Series([row.file_name for row in rows]))))
    if rows and all(row.task for row in rows):
        results = results.with_columns(task="class")
    if any(row.coco_class is not None for row in rows):
        ids = id_column([row.coco_class for row in rows])
        results = results.with_columns(coco_class=ids.replace_strict(COCO_IDS, default=None, return_dtype=pl.String))
    spellings = results.select("class").with_row_index().drop_nulls().unique("class", keep="first", maintain_order=True)
    names = {text: task_at(text, path, f"[{index}]") if text.strip() else None for index, text in spellings.rows()}
    return results.with_columns(pl.col("class").replace(names))


def _oriented(row: _Result, path: Path, index: int) -> Box:
    """Ultralytics gives an oriented box as its four corners."""
    if row.poly is None:
        if row.box_id is not None:
            return (0, 0, 0, 0)
        raise error_at(path, f"[{index}]", "bbox is missing.")
    return bounds(zip(row.poly[::2], row.poly[1::2], strict=True))

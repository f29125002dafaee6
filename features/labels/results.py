"""COCO results: another system's detections or predictions."""

from pathlib import Path

import msgspec
import polars as pl

from ...domain.boxes import COORDINATES
from .assembly import tidy_path
from .coco_classes import COCO_IDS
from .geometry import bounds
from .json_files import Box, Id, box_columns, id_column, read_json
from .places import error_at, refuse, task_at

ROW = "[{index}]"


class _Result(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    score: float
    bbox: Box | None = None
    poly: tuple[float, float, float, float, float, float, float, float] | None = None
    category_name: str | None = None
    file_name: str | None = None
    coco_class: Id | None = msgspec.field(default=None, name="COCO_category_id")


def read_results(path: Path) -> pl.DataFrame:
    """source_id (the `image_id`), category_id, class, x, y, w, h and score, in file order.

    `class` is the row's `category_name`, spelled as a task so that it equals the class of a label. Where the file has
    them, there are also `file_name`, and `coco_class` with the name for COCO-Tasks' `COCO_category_id`.
    """
    rows = read_json(path, list[_Result], "COCO results are a list of image_id, category_id, bbox and score.", 6)
    results = pl.DataFrame(
        {
            "source_id": id_column([row.image_id for row in rows]),
            "category_id": id_column([row.category_id for row in rows]),
            "class": pl.Series([row.category_name for row in rows], dtype=pl.String),
            **box_columns([row.bbox or _oriented(row, path, index) for index, row in enumerate(rows)]),
            "score": pl.Series([row.score for row in rows], dtype=pl.Float64),
        }
    )
    finite = pl.all_horizontal(pl.col(*COORDINATES, "score").is_finite())
    refuse(results, ~finite, path, ROW, "bbox [{x}, {y}, {w}, {h}] and score {score} must be finite numbers.")
    if rows and all(row.file_name for row in rows):
        results = results.with_columns(file_name=tidy_path(pl.lit(pl.Series([row.file_name for row in rows]))))
    if any(row.coco_class is not None for row in rows):
        ids = id_column([row.coco_class for row in rows])
        results = results.with_columns(coco_class=ids.replace_strict(COCO_IDS, default=None, return_dtype=pl.String))
    spellings = results.select("class").with_row_index().drop_nulls().unique("class", keep="first", maintain_order=True)
    names = {text: task_at(text, path, f"[{index}]") if text.strip() else None for index, text in spellings.rows()}
    return results.with_columns(pl.col("class").replace(names))


def _oriented(row: _Result, path: Path, index: int) -> Box:
    """Ultralytics gives an oriented box as its four corners."""
    if row.poly is None:
        raise error_at(path, f"[{index}]", "bbox is missing.")
    return bounds(zip(row.poly[::2], row.poly[1::2], strict=True))

"""COCO results: another system's detections or predictions."""

from pathlib import Path

import msgspec
import polars as pl

from ...domain.boxes import COORDINATES
from .json_files import Box, Id, box_columns, id_column, read_json
from .places import refuse, task_at


class _Result(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: Box
    score: float
    category_name: str | None = None


def read_results(path: Path) -> pl.DataFrame:
    """source_id (the `image_id`), category_id, class, x, y, w, h and score, in file order.

    `class` is the row's `category_name`, spelled as a task so that it equals the class of a label.
    """
    rows = read_json(path, list[_Result], "COCO results are a list of image_id, category_id, bbox and score.")
    results = pl.DataFrame(
        {
            "source_id": id_column([row.image_id for row in rows]),
            "category_id": id_column([row.category_id for row in rows]),
            "class": pl.Series([row.category_name for row in rows], dtype=pl.String),
            **box_columns([row.bbox for row in rows]),
            "score": pl.Series([row.score for row in rows], dtype=pl.Float64),
        }
    )
    finite = pl.all_horizontal(pl.col(*COORDINATES, "score").is_finite())
    refuse(results, ~finite, path, "[{index}]", "bbox [{x}, {y}, {w}, {h}] and score {score} must be finite numbers.")
    spellings = results.select("class").with_row_index().drop_nulls().unique("class", keep="first", maintain_order=True)
    names = {text: task_at(text, path, f"[{index}]") if text.strip() else None for index, text in spellings.rows()}
    return results.with_columns(pl.col("class").replace(names))

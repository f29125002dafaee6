"""Labels as CSV that spreadsheets open safely, and that `read_labels` reads back."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ...domain.boxes import COORDINATES
from .csv_files import as_text
from .tables import Labels


def write_csv(parts: Iterable[Labels], out: Path) -> None:
    with out.open("wb") as file:
        for number, labels in enumerate(parts):
            # Without the byte order mark, Excel reads other scripts as Latin letters.
            _rows(labels).write_csv(file, include_bom=number == 0, include_header=number == 0)


def _rows(labels: Labels) -> pl.DataFrame:
    """One row a box, and then one for each judged pair that has none."""
    pairs = labels.photos.select("file_name", task="tasks").explode("task").drop_nulls()
    empty = pairs.join(labels.boxes, on=["file_name", "task"], how="anti", maintain_order="left")
    rows = (
        pl.concat([labels.boxes, empty], how="diagonal")
        .join(labels.photos.select("file_name", image_id="source_id"), on="file_name", maintain_order="left")
        .select(
            pl.col("file_name").alias("file"),
            "task",
            *COORDINATES,
            pl.selectors.matches("^score$"),
            "class",
            pl.col("preferred", "iscrowd").cast(pl.Int8),
            "image_id",
        )
    )
    return rows.with_columns(as_text(pl.col(pl.String)))

"""Writes labels, or scored boxes, for other tools."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from ...domain.errors import unknown
from .coco_writer import write_annotations, write_results
from .csv_writer import write_csv
from .places import accessing
from .tables import BOXES, Labels
from .yolo_writer import write_yolo

OutputFormat = Literal["coco", "coco-results", "yolo", "csv"]


def write_labels(
    labels: Labels,
    format: OutputFormat,
    out: Path,
    scores: str | pl.Series | None = None,
    files: Mapping[str, Path] | None = None,
) -> None:
    """Writes a file, or for YOLO a folder. Only CSV can say that a box is not preferred; the others leave it out.

    `scores` is the name of a further column of `labels.boxes`, or one score a box. YOLO has no place for them.
    `files` gives the photo of each `file_name`, for YOLO, whose folder holds copies of them.
    """
    boxes = labels.boxes.select(BOXES.names())
    if scores is not None:
        column = labels.boxes[scores] if isinstance(scores, str) else scores
        boxes = boxes.with_columns(score=column.cast(pl.Float64))
    preferred = replace(labels, boxes=boxes.filter("preferred"))
    writers = {
        "coco": lambda: write_annotations(preferred, out),
        "coco-results": lambda: write_results([preferred], out),
        "yolo": lambda: write_yolo(preferred, out, files or {}),
        "csv": lambda: write_csv([replace(labels, boxes=boxes)], out),
    }
    if format not in writers:
        raise unknown("label format", format, get_args(OutputFormat))
    with accessing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        writers[format]()

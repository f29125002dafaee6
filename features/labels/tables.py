"""What every label format is read into."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

PHOTOS = pl.Schema(
    {
        "file_name": pl.String,
        "source_id": pl.String,
        "width": pl.Int32,
        "height": pl.Int32,
        "tasks": pl.List(pl.String),
    }
)
BOXES = pl.Schema(
    {
        "file_name": pl.String,
        "task": pl.String,
        "x": pl.Float64,
        "y": pl.Float64,
        "w": pl.Float64,
        "h": pl.Float64,
        "class": pl.String,
        "preferred": pl.Boolean,
        "iscrowd": pl.Boolean,
        "area": pl.Float64,
        "source_id": pl.String,
    }
)
CATEGORIES = pl.Schema({"task": pl.String, "name": pl.String, "source_id": pl.String})


@dataclass(frozen=True)
class Labels:
    """Judged photos and their boxes. A `source_id` is the user's own id as text, or null where the format has none."""

    photos: pl.DataFrame
    """One row a `file_name` (with forward slashes), with its declared size, if any, and the tasks judged on it."""
    boxes: pl.DataFrame
    """In file order, in pixels. If some are VOC's difficult objects, a column `difficult` marks those crowds."""
    categories: pl.DataFrame
    """One row a task, with its name as the user wrote it. A COCO-Tasks task has its number as `source_id`."""
    classes: Mapping[str, str]
    """The class name for each `category_id` that a detector's results for these photos would use."""
    skipped: int = 0
    """Boxes left out for having no area inside the photo."""
    quoted: tuple[str, ...] | None = None
    """Which of `image_id` and `category_id` were digits in quotes. None where the format cannot say."""
    explicit: bool = False
    """A photo without boxes has a row that says so. In other formats, it may never have been annotated."""

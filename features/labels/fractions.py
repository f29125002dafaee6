"""Boxes that are fractions of their photo, as Azure ML and many scripts write them where pixels are the rule."""

from pathlib import Path

import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from .neighbours import size_of

LARGEST_FRACTION = 1.5
"""A box may reach past the edge."""


class NeedsPhotos(AffordexError):
    """The labels do not say how large their photos are, and these were not found."""


def are_fractions(boxes: pl.DataFrame) -> bool:
    """Read as pixels, every box would lie within the photo's first pixel or so."""
    x, y, w, h = map(pl.col, COORDINATES)
    small = pl.all_horizontal(edge.abs() <= LARGEST_FRACTION for edge in (x, y, x + w, y + h))
    return boxes.select(small.all() & ((w > 0) & (h > 0) & (w * h < 1)).any()).item()


def scaled(boxes: pl.DataFrame, source: Path) -> pl.DataFrame:
    """Fractions times the `width` and `height` in their rows."""
    for name in boxes.filter(pl.col("width").is_null() | pl.col("height").is_null())["file_name"].head(1):
        raise NeedsPhotos(
            f"{source}: the boxes are fractions of their photos, and the size of {name!r} is not known. "
            "Give PHOTOS, or the photo's width and height."
        )
    return boxes.with_columns(pl.col("x", "w") * pl.col("width"), pl.col("y", "h") * pl.col("height"))


def in_pixels(boxes: pl.DataFrame, judged: pl.DataFrame, source: Path, photos: Path | None) -> pl.DataFrame:
    """Boxes in pixels stay as they are. A size that `judged` lacks is read from the photo."""
    if not are_fractions(boxes):
        return boxes
    sizes = []
    drawn_on = judged.join(boxes, "file_name", "semi")
    for name, width, height in drawn_on.select("file_name", "width", "height").iter_rows():
        if not (width and height):
            width, height = size_of(name, source, photos) or (None, None)
        sizes.append((name, width, height))
    known = pl.DataFrame(sizes, {"file_name": pl.String, "width": pl.Float64, "height": pl.Float64}, orient="row")
    sized = boxes.drop("width", "height", "area", strict=False).join(known, "file_name", maintain_order="left")
    return scaled(sized, source).drop("width", "height")

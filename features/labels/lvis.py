"""LVIS' federated labels: a photo is judged only on the categories that it has, or is known to lack."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from .places import refuse

LISTS = ("neg_category_ids", "not_exhaustive_category_ids")


def federated(
    photos: pl.DataFrame, boxes: pl.DataFrame, tasks: Mapping[str, str], path: Path
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The photos with their `tasks`, and the boxes. `tasks` gives the task of each category id.

    Where a category is not exhaustively labelled, LVIS ignores the predictions that hit nothing. A crowd over the
    whole photo does the same.
    """
    as_task = pl.element().replace_strict(tasks, default=None, return_dtype=pl.String)
    # A file that was cut down to some categories still lists the others' ids.
    absent, partial = (pl.col(name).fill_null([]).list.eval(as_task).list.drop_nulls() for name in LISTS)
    present = boxes.group_by("file_name").agg(present=pl.col("task").unique(maintain_order=True))
    photos = photos.join(present, "file_name", "left", maintain_order="left").with_columns(
        tasks=pl.concat_list(pl.col("present").fill_null([]), absent).list.unique(maintain_order=True)
    )
    photos = photos.with_columns(task=partial.list.set_intersection("tasks"))
    unsized = (pl.col("task").list.len() > 0) & (pl.col("width").is_null() | pl.col("height").is_null())
    refuse(photos, unsized, path, "images[{index}]", "with not_exhaustive_category_ids, it needs a width and height.")
    crowds = photos.select("file_name", "task", x=0.0, y=0.0, w="width", h="height", iscrowd=True)
    return photos, pl.concat([boxes, crowds.explode("task").drop_nulls("task").sort("task")], how="diagonal_relaxed")

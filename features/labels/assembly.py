"""From what a format's reader found to `Labels`: the defaults and rules that all formats share."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from .memory import require_memory
from .neighbours import tell_apart
from .tables import BOXES, CATEGORIES, PHOTOS, Labels

MAX_SIDE = 2**31 - 1
BYTES_A_PAIR = 100


def tidy_path(name: pl.Expr) -> pl.Expr:
    """A photo's name with forward slashes and no leading `./` or `../`."""
    return name.str.replace_all(r"[\\/]+", "/").str.replace(r"^(\.\.?/)+", "")


def assemble(photos: pl.DataFrame, boxes: pl.DataFrame, categories: pl.DataFrame, classes: Mapping[str, str]) -> Labels:
    """Fills what a format does not say, and skips the boxes with no area inside their photo.

    Without a `tasks` column, every photo is judged on every category.
    """
    categories = _conform(categories, CATEGORIES).unique("task", keep="first", maintain_order=True)
    if "tasks" not in photos.columns:
        pairs = f"Judging {len(photos):,} photos on {len(categories):,} tasks each"
        require_memory(len(photos) * len(categories) * BYTES_A_PAIR, pairs)
        photos = photos.with_columns(tasks=pl.lit(categories["task"].to_list(), PHOTOS["tasks"]))
    photos = _conform(photos, PHOTOS)
    x, y, w, h = (pl.col(name) for name in "xywh")
    outside = (x + w <= 0) | (y + h <= 0) | ((x >= pl.col("width")) | (y >= pl.col("height"))).fill_null(False)
    difficult = {"difficult": pl.Boolean()} if "difficult" in boxes.columns and boxes["difficult"].any() else {}
    kept = (
        _conform(boxes, pl.Schema({**BOXES, **difficult}))
        .join(photos.select("file_name", "width", "height"), on="file_name", how="left", maintain_order="left")
        .filter(w > 0, h > 0, ~outside)
        .drop("width", "height")
        .with_columns(
            pl.col("class").fill_null(pl.col("task")),
            pl.col("preferred").fill_null(True),
            pl.col("iscrowd").fill_null(False),
            pl.col("area").fill_null(w * h),
        )
    )
    return Labels(photos, kept, categories, classes, skipped=len(boxes) - len(kept))


def _conform(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    absent = [pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in rows.columns]
    return rows.with_columns(absent).select(schema.names()).cast(schema)


def merge_files(parts: Mapping[Path, Labels]) -> Labels:
    """As `merge`, where each file names its photos from its own folder, so that one name may be two photos."""
    renamed = dict(parts)
    entries = ((path, name) for path, part in parts.items() for name in part.photos["file_name"])
    for path, names in tell_apart(entries if len(parts) > 1 else ()).items():
        part, name = parts[path], pl.col("file_name").replace(names)
        renamed[path] = replace(part, photos=part.photos.with_columns(name), boxes=part.boxes.with_columns(name))
    return merge(renamed)


def merge(parts: Mapping[Path, Labels]) -> Labels:
    """The labels of several files. They may share photos, but no pair, whose boxes would count twice."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    entries = pl.concat(part.photos.with_columns(path=pl.lit(str(path))) for path, part in parts.items())
    _refuse_disagreement(entries.filter(pl.col("file_name").is_duplicated()))
    photos = entries.group_by("file_name", maintain_order=True).agg(
        pl.col("source_id", "width", "height").drop_nulls().first(), pl.col("tasks").explode().drop_nulls()
    )
    categories = pl.concat(part.categories for part in parts.values())
    meanings: dict[str, set[str]] = {}
    for part in parts.values():
        for category, name in part.classes.items():
            meanings.setdefault(category, set()).add(name)
    said = [part.quoted for part in parts.values() if part.quoted is not None]
    return Labels(
        photos,
        pl.concat((part.boxes for part in parts.values()), how="diagonal"),
        categories.unique("task", keep="first", maintain_order=True),
        # An id that the files use for different classes says nothing about a detection.
        {category: names.pop() for category, names in meanings.items() if len(names) == 1},
        sum(part.skipped for part in parts.values()),
        tuple(sorted({key for keys in said for key in keys})) if said else None,
    )


def _refuse_disagreement(shared: pl.DataFrame) -> None:
    twice = shared.explode("tasks").drop_nulls("tasks").group_by("file_name", "tasks", maintain_order=True).agg("path")
    for name, task, paths in twice.filter(pl.col("path").list.len() > 1).head(1).iter_rows():
        raise AffordexError(f"{paths[0]} and {paths[1]} both judge {name!r} for {task!r}. Name only one of them.")
    sizes = shared.drop_nulls(["width", "height"]).unique(["file_name", "width", "height"], maintain_order=True)
    differing = sizes.group_by("file_name", maintain_order=True).agg("path").filter(pl.col("path").list.len() > 1)
    for name, paths in differing.head(1).iter_rows():
        raise AffordexError(f"{paths[0]} and {paths[1]} give different sizes for {name!r}. Correct one of them.")

"""COCO annotations and results. Written from the same labels, the two use the same ids."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import polars as pl

from ...domain.boxes import COORDINATES
from .tables import Labels

SELECTED = pl.selectors.matches("^selected$")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def write_annotations(labels: Labels, out: Path) -> None:
    photos, categories, boxes = _with_ids(labels)
    # pycocotools takes a match with annotation 0 for no match.
    own_ids = boxes["source_id"].replace("0", None)
    annotations = boxes.with_columns(pl.col("iscrowd").cast(pl.Int8), id=_ids(own_ids)).select(
        "id", "image_id", "category_id", "bbox", "area", "iscrowd", pl.selectors.matches("^score$"), SELECTED
    )
    document = {
        "info": {},
        "licenses": [],
        "images": _json(photos.select("file_name", "width", "height", id="image_id")),
        "categories": _json(categories.select("name", id="category_id")),
        "annotations": _json(annotations),
    }
    out.write_bytes(msgspec.json.encode(document))


def write_results(parts: Iterable[Labels], out: Path) -> None:
    """The boxes of all parts. Those without scores are certain. The names make the file readable without its ids."""
    with out.open("wb") as file:
        before = b"["
        for *_, boxes in map(_with_ids, parts):
            score = pl.col("score") if "score" in boxes.columns else pl.lit(1.0).alias("score")
            rows = boxes.select(
                "image_id", "category_id", "bbox", score, SELECTED, category_name="name", file_name="file_name"
            )
            if len(boxes):
                file.writelines([before, memoryview(_json(rows))[1:-1]])
                before = b","
        file.write(b"]" if before == b"," else b"[]")


def numbered(labels: Labels) -> Labels:
    """The labels with an id for every photo and category, so that any part of them is written with the same ids."""
    photos, categories = (
        rows.with_columns(source_id=_ids(rows["source_id"], quoted=True)) for rows in (labels.photos, labels.categories)
    )
    return replace(labels, photos=photos, categories=categories)


def _with_ids(labels: Labels) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    photos, categories = (
        rows.with_columns(_ids(rows["source_id"], key in (labels.quoted or ())).alias(key))
        for key, rows in (("image_id", labels.photos), ("category_id", labels.categories))
    )
    boxes = (
        labels.boxes.with_columns(bbox=pl.concat_list(COORDINATES))
        .join(photos.select("file_name", "image_id"), on="file_name", maintain_order="left")
        .join(categories.select("task", "name", "category_id"), on="task", maintain_order="left")
    )
    return photos, categories, boxes


def _ids(own: pl.Series, quoted: bool = False) -> pl.Series:
    """The user's ids, with the free numbers from 1 for those that are absent or taken. Numbers if all of them are."""
    taken, first = set(own.drop_nulls()), own.is_first_distinct() & own.is_not_null()
    free = (text for number in count(1) if (text := str(number)) not in taken)
    ids = pl.Series([id_ if keep else next(free) for id_, keep in zip(own, first, strict=True)], dtype=pl.String)
    numbers = ids.cast(pl.Int128, strict=False)
    return numbers if not quoted and numbers.cast(pl.String).eq_missing(ids).all() else ids


def _json(rows: pl.DataFrame) -> msgspec.Raw:
    """ASCII only, since pycocotools opens files in the system's encoding."""
    text = rows.write_json()
    return msgspec.Raw(text if text.isascii() else _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text))

"""COCO annotations: each category is a task, and every photo of a file is judged on all its categories."""

import mmap
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from .assembly import assemble, merge_files
from .coco_files import ANNOTATION, CocoFile, read_coco_file
from .fractions import in_pixels
from .lvis import LISTS, federated
from .places import accessing, error_at, refuse, task_at
from .tables import Labels

_SIGNS = re.compile(rb'"(images|annotations)"\s*:\s*\[|^version https://git-lfs')
_OTHER_KINDS = re.compile(r"^(captions|image_info|labels|panoptic|person_keypoints|stuff)_")


def recognises(path: Path) -> bool:
    """Generous, so that a damaged label file in a folder is reported and not passed over."""
    with accessing(path), path.open("rb") as file:
        if not path.stat().st_size:
            return True
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return b"\0" in content[:8] or _SIGNS.search(content) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    # COCO and Datumaro keep a subset's boxes in `instances_SUBSET.json`, and other kinds of label beside it.
    instances = {path: path.with_name(_OTHER_KINDS.sub("instances_", path.name)) for path in paths}
    paths = [path for path, own in instances.items() if own == path or own not in instances]
    return merge_files({path: from_file(read_coco_file(path), photos) for path in paths})


def from_file(file: CocoFile, photos: Path | None) -> Labels:
    if file.holds_preferences:
        cause = "these are COCO-Tasks labels, whose task is in the file's name. Keep a name like task_1_test.json."
        raise error_at(file.path, "categories", cause)
    tasks = [task_at(name, file.path, f"categories[{index}]") for index, name in enumerate(file.categories["name"])]
    classes = dict(zip(file.categories["source_id"], tasks, strict=True))
    category = pl.col("category_id")
    boxes = file.boxes.with_columns(task=category.replace_strict(classes, default=None, return_dtype=pl.String))
    refuse(boxes, pl.col("task").is_null(), file.path, ANNOTATION, "no entry of categories has the id {category_id}.")
    used = pl.col("source_id").is_in(boxes["category_id"].unique().implode())
    categories = file.categories.with_columns(task=pl.Series(tasks, dtype=pl.String), used=used)
    # Roboflow lists the project as the parent of its classes. It is no class itself.
    parent = (pl.col("supercategory") == "none") & pl.col("name").is_in(pl.col("supercategory").implode())
    categories = categories.filter(pl.col("used") | ~parent)
    classes = dict(categories.select("source_id", "task").iter_rows())
    # Of namesakes, the id that boxes use stands for the task.
    categories = categories.filter(pl.col("used") | ~pl.col("used").any().over("task"))
    judged, boxes = file.photos, in_pixels(boxes, file.photos, file.path, photos)
    _refuse_corners(boxes.join(judged.select("file_name", "width", "height"), "file_name"), file.path)
    if LISTS[0] in judged.columns:
        judged, boxes = federated(judged, boxes, classes, file.path)
    return replace(assemble(judged, boxes, categories, classes), quoted=file.quoted)


def _refuse_corners(boxes: pl.DataFrame, path: Path) -> None:
    """Scripts often write two corners. Then every box fits its photo as such, and many leave it by far as COCO's."""
    x, y, w, h, width, height = map(pl.col, ("x", "y", "w", "h", "width", "height"))
    fits = ((x < w) & (y < h) & (w <= width + 1) & (h <= height + 1)).fill_null(False)
    leaves = (x + w > 1.1 * width) | (y + h > 1.1 * height)
    if boxes.select(fits.all() & (leaves.sum() >= pl.max_horizontal(3, pl.len() / 10))).item():
        cause = (
            "each bbox seems to be two corners, and COCO's is x, y, width, height. Convert them, or add bbox_mode 0."
        )
        raise error_at(path, "annotations", cause)

"""COCO-Tasks: one COCO file a task and split, in which category 1 marks the preferred boxes and 0 the rest."""

import glob
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from . import coco
from .assembly import assemble, merge
from .coco_classes import COCO_IDS
from .coco_files import ANNOTATION, read_coco_file
from .places import error_at, refuse
from .tables import Labels

TASKS = {
    1: "step on",
    2: "sit comfortably",
    3: "place flowers",
    4: "get potatoes out of fire",
    5: "water plant",
    6: "get lemon out of tea",
    7: "dig hole",
    8: "open bottle of beer",
    9: "open parcel",
    10: "serve wine",
    11: "pour sugar",
    12: "smear butter",
    13: "extinguish fire",
    14: "pound carpet",
}
_NAME = re.compile(r"task_(\d+)_(train|test)", re.IGNORECASE)
_RESULTS_NAME = re.compile(r"(?<![a-z])(?:task[ _-]?|tn[:_-]|tn%3a)(\d+)", re.IGNORECASE)


def recognises(path: Path) -> bool:
    return _NAME.search(path.stem) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    named = sorted((int(name[1]), name[2].lower(), path) for path in paths if (name := _NAME.search(path.stem)))
    folders = {split: Path(glob.escape(str(path.parent))) for _, split, path in named}
    if len(folders) > 1:
        train, test = (folders[split] / f"task_*_{split}.json" for split in ("train", "test"))
        raise AffordexError(
            f"{paths[0].parent} mixes train and test files, and a dataset of both would test on what it trained on. "
            f"Build one dataset with --labels '{train}' and another with --labels '{test}'."
        )
    return merge({path: _read_task(path, number, photos) for number, _, path in named})


def task_of_results(path: Path) -> int | None:
    """The task's number in a results file's name, or in its folder's. The benchmark's own code writes `tn:N`."""
    found = _RESULTS_NAME.search(path.name) or _RESULTS_NAME.search(path.absolute().parent.name)
    return int(found[1]) if found else None


def _read_task(path: Path, number: int, photos: Path | None) -> Labels:
    file = read_coco_file(path)
    # Labelling tools number their own "tasks" too, so the name alone proves nothing.
    if not file.holds_preferences and not file.boxes.is_empty():
        return coco.from_file(file, photos)
    if number not in TASKS:
        raise error_at(path, "file name", f"COCO-Tasks has tasks 1 to {len(TASKS)}, and no task {number}.")
    task, category, coco_class = TASKS[number], pl.col("category_id"), pl.col("coco_class")
    for wrong, cause in [
        (~category.is_in(["0", "1"]), "category_id is {category_id}, and must be 1 (preferred) or 0."),
        (coco_class.is_null(), "COCO_category_id is missing."),
        (~coco_class.is_in(list(COCO_IDS)), "COCO_category_id {coco_class} is none of COCO's 80 classes."),
    ]:
        refuse(file.boxes, wrong, path, ANNOTATION, cause)
    boxes = file.boxes.with_columns(
        coco_class.replace_strict(COCO_IDS).alias("class"), task=pl.lit(task), preferred=category == "1"
    )
    categories = pl.DataFrame({"task": [task], "name": [task], "source_id": [str(number)]})
    return replace(assemble(file.photos, boxes, categories, COCO_IDS), quoted=file.quoted)

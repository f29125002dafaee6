"""Reads another system's predictions: a table, a file of COCO results, or COCO-Tasks' files, one a task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from ...domain.ids import content_id, file_id
from ...features.labels.coco_classes import COCO_IDS
from ...features.labels.coco_tasks import TASKS, task_of_results
from ...features.labels.places import accessing, opening
from ...features.labels.sources import files_under, matches
from ...queries.metrics.matches import PAIR
from ...store.catalogue import LabelSet
from .file_names import SPLIT
from .photo_rows import PhotoRow, PhotoRows
from .prediction_tables import PREDICTION_SPELLINGS, REQUIRED, known_tasks, table_predictions, with_stored_boxes
from .result_categories import ADVICE, from_ultralytics, tasks_of
from .result_photos import results_for
from .user_tables import Frame, UserTable, read_table

COLUMNS = [*PAIR, "box_id", *COORDINATES, "class", "score", "selected"]
_OPENING = rb"(\xef\xbb\xbf)?\s*"
RUN_FILE = "predictions.parquet"
"""In a YOLO folder that was exported from a run, since its label files have no place for scores."""


@dataclass(frozen=True)
class Predictions:
    ids: list[str]
    """Stand for the content of each file or frame."""
    boxes: pl.DataFrame
    """The rows that are about a judged pair, with `COLUMNS`. `box_id` and `selected` are null where not given."""
    tasks: list[str] | None
    """The tasks that the files answer, if they are one a task."""
    left_out: int


def read_predictions(
    source: str | Path | Frame, photos: PhotoRows, labels: LabelSet, pairs: pl.DataFrame
) -> Predictions:
    """`source` is a frame, a file, a folder or a glob, and `pairs` are the dataset's judged pairs."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        with accessing(path):
            path = path / RUN_FILE if (path / RUN_FILE).is_file() else path
            if not path.is_file() or path.suffix.lower() == ".json" or re.match(_OPENING + rb"[\[{]", opening(path)):
                return _coco_predictions(source, photos, labels, pairs)
        source = path
    table = read_table(source, REQUIRED, PREDICTION_SPELLINGS)
    rows = table_predictions(table, photos)
    boxes = rows.join(pairs, PAIR, "semi", maintain_order="left").select(COLUMNS)
    if len(rows) and boxes.is_empty():
        raise table.error("none of its predictions is about a task and photo that the labels judge.")
    return Predictions([content_id(rows.select(COLUMNS).write_csv().encode())], boxes, None, len(rows) - len(boxes))


def _coco_predictions(source: str | Path, photos: PhotoRows, labels: LabelSet, pairs: pl.DataFrame) -> Predictions:
    files, entries, parts, rows = _files(source), photos.listed(), [], 0
    owners: dict[str, Path] = {}
    for file in files:
        results, strangers = results_for(file, entries, strangers="refuse")
        rows += len(results) + strangers
        if from_ultralytics(results):
            _require_one_split(file, results, entries, pairs)
        task = _only_task(file, results, strangers, labels, pairs)
        if len(files) > 1 and (task is None or task in owners):
            cause = f"{owners[task]} and {file} are both about {task!r}" if task else f"{file} is not about one task"
            raise AffordexError(f"{cause}. Name one file, or one for each task of COCO-Tasks.")
        if task:
            owners[task] = file
            meant = pl.when(pl.col("category_id") == "1").then(pl.lit(task))
        elif "task" in results.columns:
            meant = known_tasks(UserTable(str(file), results), photos)
        else:
            meant = tasks_of(results, labels.categories, labels.classes, file)
        boxes = results.with_row_index("row").with_columns(task=meant).join(pairs, PAIR, "semi", maintain_order="left")
        if len(results) and boxes.is_empty():
            raise AffordexError(f"{file}: none of its predictions is about a task and photo that the labels judge.")
        named = UserTable(str(file), results.select("box_id"))
        # Here `class` is the task's name, which says less than the class of a stored box.
        boxes = boxes.with_columns(pl.when(pl.col("box_id").is_null()).then("class"))
        boxes = with_stored_boxes(boxes, photos, named, own_ids=False)
        parts.append(boxes.with_columns(pl.coalesce(pl.col("^coco_class$"), "class").alias("class")).select(COLUMNS))
    boxes = pl.concat(parts)
    return Predictions([*map(file_id, files)], boxes, sorted(owners) or None, rows - len(boxes))


def _files(source: str | Path) -> list[Path]:
    def is_list(file: Path) -> bool:
        return file.suffix.lower() == ".json" and re.match(_OPENING + rb"\[", opening(file)) is not None

    with accessing(Path(source)):
        found = (filter(is_list, files_under(path)) if path.is_dir() else [path] for path in matches(source))
        files = [file for some in found for file in some]
    if not files:
        raise AffordexError(f"There are no COCO results in {source}.")
    return files


def _require_one_split(file: Path, results: pl.DataFrame, entries: Sequence[PhotoRow], pairs: pl.DataFrame) -> None:
    """`yolo val` runs on one split, so the labels of the others would all count as missed."""
    judged, answered = set(pairs["photo_id"]), set(results["photo_id"])
    splits: dict[str, bool] = {}
    for entry in entries:
        split = next(filter(SPLIT.fullmatch, entry.file_name.lower().split("/")[:-1]), None)
        if split and entry.photo_id in judged:
            splits[split] = splits.get(split, False) or entry.photo_id in answered
    if len(splits) > 1 and sum(splits.values()) == 1:
        run, *others = sorted(splits, key=splits.__getitem__, reverse=True)
        raise AffordexError(
            f"{file} is about the split {run} alone, and this dataset also judges {' and '.join(others)}, whose labels "
            f"would all count as missed. Build a dataset from a YAML file that names only {run}, and give --dataset."
        )


def _only_task(file: Path, results: pl.DataFrame, strangers: int, labels: LabelSet, pairs: pl.DataFrame) -> str | None:
    """In COCO-Tasks' own results, category 1 means "preferred". The file's name or its photos tell the task."""
    tasks = {category.task for category in labels.categories}
    benchmark = {each.task for each in labels.categories if TASKS.get(_number(each.source_id)) == each.task}
    if not benchmark or not COCO_IDS.items() <= labels.classes.items() or not set(results["category_id"]) <= {"0", "1"}:
        return None
    number, named = task_of_results(file), set(results["class"].drop_nulls()) & tasks
    if named:
        return named.pop() if number and len(named) == 1 else None
    if number is not None:
        if TASKS.get(number) not in benchmark:
            raise AffordexError(f"{file} is named as the results of task {number}, which this dataset's labels lack.")
        return TASKS[number]
    if results.is_empty():
        return None
    photos = results.select("photo_id").unique()
    covering = pairs.join(photos, "photo_id", "semi").group_by("task").len().filter(len=len(photos))["task"]
    if len(covering) == 1 and not strangers:
        return covering[0]
    raise AffordexError(
        f"{file}: every category_id is 1, as in COCO-Tasks' results for any one task, and its photos do not show "
        f"which. {ADVICE} Or name the file like task_10_results.json."
    )


def _number(id_: str | None) -> int:
    return int(id_) if id_ and id_.isdecimal() else 0

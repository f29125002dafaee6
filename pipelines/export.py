"""The export jobs: a run or a dataset's labels in another tool's format, and the views as plain Parquet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import duckdb
import polars as pl

from ..domain.boxes import COORDINATES
from ..domain.errors import AffordexError, UsageError, unknown
from ..features.labels import Labels, write_labels
from ..features.labels.coco_writer import numbered
from ..features.labels.yolo_writer import require_empty
from ..queries.connection import connect, fetch
from ..storage.paths import is_file, located
from ..store.catalogue import Dataset, Run, listed
from ..store.tables import Location, Store
from .damage import reading, reports_damage
from .output.files import check_output, writing
from .output.labels import narrowed, stored_labels

Format = Literal["coco", "coco-results", "coco-annotations", "coco-tasks", "yolo", "csv", "parquet"]

BY_SUFFIX = {".json": "coco", ".csv": "csv", ".parquet": "parquet"}
FOLDERS = ("yolo", "coco-tasks")
AS_TRUTH = ("coco-annotations", "yolo")
"""Their readers take every box for true, and every photo as judged on every task."""
FLAT = ("csv", "parquet")


@dataclass(frozen=True)
class ExportSummary:
    out: Path
    format: str
    photos: int
    boxes: int
    notes: tuple[str, ...]
    """What the format could not hold."""


@reports_damage
def export(
    run: str | None = None,
    *,
    out: str | Path,
    format: Format | None = None,
    dataset: str | None = None,
    tasks: Sequence[str] = (),
    selected: bool = False,
    min_score: float | None = None,
    overwrite: bool = False,
    store: Location = None,
) -> ExportSummary:
    """Writes a run's predictions, or else the labels of `dataset`. Without `format`, the suffix of `out` says it.

    Annotations and YOLO take a run's selected boxes, or those from `min_score` up. The other formats take all.
    """
    source, kind = Store.open(store), _format(format, Path(out), bool(run))
    dataset = _dataset(source, run, dataset, selected or min_score is not None)
    path = check_output(out, source, overwrite or kind == "yolo", folder=kind in FOLDERS)
    if kind == "yolo":
        require_empty(path)

    labels = stored_labels(source, dataset, run)
    labels = narrowed(numbered(labels) if kind.startswith("coco") else labels, tasks)
    boxes = labels.boxes.filter("selected") if selected else labels.boxes
    boxes = boxes if min_score is None else boxes.filter(pl.col("score") >= min_score)
    if run and kind not in FLAT and (kind not in AS_TRUTH or min_score is not None):
        boxes = boxes.with_columns(preferred=True)
    labels = replace(labels, boxes=boxes)

    with writing(path) as draft:
        WRITERS[kind](labels, draft)
    written = boxes if kind in FLAT else boxes.filter("preferred", ~(pl.col("iscrowd") & (kind == "yolo")))
    return ExportSummary(path, kind, len(labels.photos), len(written), _notes(labels, kind, bool(run)))


@reports_damage
def export_views(
    out: str | Path, *, views: Sequence[str] = (), overwrite: bool = False, store: Location = None
) -> dict[str, int]:
    """Writes `<view>.parquet` in the folder `out` for each of `views`, or for all, and counts their rows."""
    source = Store.open(store)
    path, connection = check_output(out, source, overwrite, folder=True), connect(source)
    known = fetch(connection, "status/view_names")["view_name"].to_list()
    for view in views:
        if view not in known:
            raise unknown("view", view, known)
    counts = {}
    with writing(path) as draft:
        draft.mkdir()
        for view in views or known:
            file = draft / f"{view}.parquet"
            try:
                with reading(store):
                    connection.table(view).write_parquet(str(file), compression="zstd")
            except duckdb.Error as error:
                raise AffordexError(f"Could not write the view {view} to {out}: {error}") from None
            counts[view] = pl.scan_parquet(file, glob=False, hive_partitioning=False).select(pl.len()).collect().item()
    return counts


def _format(format: str | None, out: Path, of_run: bool) -> str:
    kind = format or BY_SUFFIX.get(out.suffix.lower())
    if kind not in get_args(Format):
        raise UsageError(f"Choose a --format: {', '.join(get_args(Format))}.")
    if kind == "coco-tasks" and not of_run:
        raise UsageError("The format coco-tasks is for a run's results. CSV holds all that such labels say.")
    return ("coco-results" if of_run else "coco-annotations") if kind == "coco" else str(kind)


def _dataset(store: Store, run: str | None, dataset: str | None, by_score: bool) -> str:
    if run and dataset in (None, own := listed(store, Run)[run].dataset):
        return own
    if run or not dataset:
        raise UsageError("Export one of: a RUN, the labels of --dataset NAME, or --views.")
    if by_score:
        raise UsageError("--selected and --min-score are for a run. Labels have no scores.")
    if not listed(store, Dataset)[dataset].label_set:
        raise AffordexError(f"The dataset {dataset!r} has no labels. To export predictions, name a run.")
    return dataset


def _scores(labels: Labels) -> str | None:
    return "score" if "score" in labels.boxes.columns else None


def _files(labels: Labels) -> dict[str, Path]:
    paths = labels.photos.select("file_name", "path").drop_nulls().iter_rows()
    return {name: located(path) for name, path in paths if is_file(path)}


def _write_by_task(labels: Labels, out: Path) -> None:
    """Results for label files that hold one task each, as category 1."""
    out.mkdir()
    for place, (task, number) in enumerate(labels.categories.select("task", "source_id").iter_rows()):
        if not (number.isascii() and number.isdigit()):
            raise AffordexError(f"COCO-Tasks numbers its tasks, and the id of {task!r} is {number!r}.")
        if labels.photos["tasks"].list.contains(task).any():
            category = labels.categories[place].with_columns(source_id=pl.lit("1"))
            one = replace(labels, boxes=labels.boxes.filter(task=task), categories=category)
            write_labels(one, "coco-results", out / f"task_{number}_results.json", "score")


def _write_parquet(labels: Labels, out: Path) -> None:
    own = ["score", "selected", "rank", "box_id"] if _scores(labels) else ["preferred", "iscrowd", "area", "label_id"]
    photos = labels.photos.select("photo_id", "path", "width", "height", image_id="source_id")
    categories = labels.categories.select("task", category_id="source_id")
    rows = labels.boxes.join(photos, "photo_id", maintain_order="left").join(categories, "task", maintain_order="left")
    ids = ["image_id", "category_id", *([] if _scores(labels) else [pl.col("source_id").alias("annotation_id")])]
    rows.select(
        "file_name", "task", *COORDINATES, "class", *own, *ids, "photo_id", "path", "width", "height"
    ).write_parquet(out)


WRITERS: dict[str, Callable[[Labels, Path], None]] = {
    "coco-results": lambda labels, out: write_labels(labels, "coco-results", out, _scores(labels)),
    "coco-annotations": lambda labels, out: write_labels(labels, "coco", out, _scores(labels)),
    "coco-tasks": _write_by_task,
    "yolo": lambda labels, out: write_labels(labels, "yolo", out, files=_files(labels)),
    "csv": lambda labels, out: write_labels(labels, "csv", out, _scores(labels)),
    "parquet": _write_parquet,
}


def _notes(labels: Labels, kind: str, of_run: bool) -> tuple[str, ...]:
    notes = []
    if kind not in FLAT and (others := len(labels.boxes.filter(~pl.col("preferred")))):
        which = "selected" if of_run else "preferred"
        notes.append(f"Boxes left out for not being {which}: {others:,}. CSV and Parquet keep them.")
    counts = labels.photos["tasks"].list.len()
    if (counts < labels.photos["tasks"].explode().n_unique()).any():
        if kind in AS_TRUTH:
            notes.append("Each task has its own photos, which this format cannot say. Use one --task a file, or CSV.")
        elif kind == "coco-results":
            notes.append("To evaluate against COCO-Tasks' own files, one a task, use --format coco-tasks.")
    if kind == "yolo":
        if crowds := len(labels.boxes.filter("preferred", "iscrowd")):
            notes.append(f"Crowd boxes left out, since YOLO has none: {crowds:,}.")
        if missing := len(labels.photos) - len(_files(labels)):
            notes.append(f"Photos not copied, since their files are missing: {missing:,}.")
    return tuple(notes)

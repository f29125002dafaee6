"""The export jobs: a run or a dataset's labels in another tool's format, and the views as plain Parquet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

import duckdb
import polars as pl

from ..domain.boxes import COORDINATES
from ..domain.errors import AffordexError, UsageError, unknown
from ..features.labels import Labels
from ..features.labels.coco_writer import numbered, write_annotations, write_results
from ..features.labels.csv_writer import write_csv
from ..features.labels.yolo_writer import require_empty, write_yolo
from ..queries.connection import bounded, connect, fetch
from ..queries.metadata import Filter, required_photos
from ..storage.paths import is_file, located
from ..store.catalogue import Dataset, Run, listed
from ..store.tables import Location, Store
from .damage import reading, reports_damage
from .ingest.predictions import RUN_FILE
from .output.files import check_output, writing
from .output.labels import narrowed, run_parts, stored_labels
from .stages import PLAIN, Stages

Format = Literal["coco", "coco-results", "coco-annotations", "coco-tasks", "yolo", "csv", "parquet"]

BY_SUFFIX = {".json": "coco", ".csv": "csv", ".parquet": "parquet"}
FOLDERS = ("yolo", "coco-tasks")
AS_TRUTH = ("coco-annotations", "yolo")
"""Their readers take every box for true, and every photo as judged on every task."""
FLAT = ("csv", "parquet")
WIDE_VIEWS = {"embeddings": 4096, "hypervectors": 32_768}
"""Rows in a row group, which is held in memory while it is written."""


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
    where: Filter | None = None,
    selected: bool = False,
    min_score: float | None = None,
    overwrite: bool = False,
    store: Location = None,
    stages: Stages = PLAIN,
) -> ExportSummary:
    """Writes a run's predictions, or else the labels of `dataset`. Without `format`, the suffix of `out` says it.

    Annotations and YOLO take a run's selected boxes, or those from `min_score` up. The other formats take all.
    """
    source, kind = Store.open(store), _format(format, Path(out), bool(run))
    dataset = _dataset(source, run, dataset, selected or min_score is not None)
    path = check_output(out, source, overwrite or kind == "yolo", folder=kind in FOLDERS)
    if kind == "yolo":
        require_empty(path)

    connection = bounded(connect(source))
    labels = stored_labels(source, connection, dataset, run)
    labels = numbered(labels) if kind.startswith("coco") else labels
    labels, counts = narrowed(labels, tasks, required_photos(source, [dataset], where)), Counter[str]()
    if kind in AS_TRUTH and not run and _tasks_have_own_photos(labels):
        raise AffordexError(
            f"These tasks are judged on different photos, which {kind} cannot say: a pair that nobody judged would "
            "count as empty. Export one --task a file, or as CSV."
        )
    wanted = (pl.col("selected") if selected else pl.lit(True)) & (min_score is None or pl.col("score") >= min_score)
    takes_all = kind in FLAT or (run and (kind not in AS_TRUTH or min_score is not None))

    def asked(of: Labels) -> Iterator[Labels]:
        for part in run_parts(connection, run, of, stages) if run else [of]:
            yield replace(part, boxes=part.boxes.filter(wanted))

    def parts(of: Labels) -> Iterator[Labels]:
        for part in asked(of):
            boxes = part.boxes if takes_all else part.boxes.filter("preferred")
            crowds = int(boxes["iscrowd"].sum()) if kind == "yolo" else 0
            counts.update(written=len(boxes) - crowds, others=len(part.boxes) - len(boxes), crowds=crowds)
            yield replace(part, boxes=boxes)

    with writing(path) as draft:
        if kind == "coco-tasks":
            draft.mkdir()
            for name, one in _by_task(labels):
                write_results(parts(one), draft / name)
        elif kind in AS_TRUTH:
            truth = replace(labels, boxes=pl.concat(part.boxes for part in parts(labels)))
            write_yolo(truth, draft, _files(truth)) if kind == "yolo" else write_annotations(truth, draft)
            if kind == "yolo" and run:
                _write_parquet(asked(labels), draft / RUN_FILE, paths=False)
        else:
            {"coco-results": write_results, "csv": write_csv, "parquet": _write_parquet}[kind](parts(labels), draft)
    return ExportSummary(path, kind, len(labels.photos), counts["written"], _notes(labels, kind, bool(run), counts))


@reports_damage
def export_views(
    out: str | Path,
    *,
    views: Sequence[str] = (),
    overwrite: bool = False,
    store: Location = None,
    stages: Stages = PLAIN,
) -> dict[str, int]:
    """Writes `<view>.parquet` in the folder `out` for each of `views`, or for all, and counts their rows."""
    source = Store.open(store)
    path, connection = check_output(out, source, overwrite, folder=True), bounded(connect(source))
    known = fetch(connection, "status/view_names")["view_name"].to_list()
    for view in views:
        if view not in known:
            raise unknown("view", view, known)
    connection.execute("set preserve_insertion_order = false")
    counts = {}
    with writing(path) as draft:
        draft.mkdir()
        for view in views or known:
            stages.progress("Exporting views", len(counts), len(views or known))
            file = draft / f"{view}.parquet"
            try:
                with reading(store):
                    connection.table(view).write_parquet(
                        str(file), compression="zstd", row_group_size=WIDE_VIEWS.get(view)
                    )
            except duckdb.Error as error:
                raise AffordexError(f"Could not write the view {view} to {out}: {error}") from None
            counts[view] = pl.scan_parquet(file, glob=False, hive_partitioning=False).select(pl.len()).collect().item()
    stages.progress("Exporting views", len(counts), len(counts))
    return counts


def _format(format: str | None, out: Path, of_run: bool) -> str:
    kind = format or BY_SUFFIX.get(out.suffix.lower())
    if kind not in get_args(Format):
        raise UsageError(f"Choose --format from {', '.join(get_args(Format))}.")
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


def _files(labels: Labels) -> dict[str, Path]:
    paths = labels.photos.select("file_name", "path").drop_nulls().iter_rows()
    return {name: located(path) for name, path in paths if is_file(path)}


def _by_task(labels: Labels) -> Iterator[tuple[str, Labels]]:
    """The name of each task's file of results, for label files that hold one task each, as category 1."""
    for task, number in labels.categories.select("task", "source_id").iter_rows():
        if not (number.isascii() and number.isdigit()):
            raise AffordexError(f"COCO-Tasks numbers its tasks, and the id of {task!r} is {number!r}.")
        if labels.photos["tasks"].list.contains(task).any():
            # All photos stay, since their ids are numbers only if all are.
            photos = labels.photos.with_columns(pl.col("tasks").list.filter(pl.element() == task))
            category = labels.categories.filter(task=task).with_columns(source_id=pl.lit("1"))
            yield f"task_{number}_results.json", replace(labels, photos=photos, categories=category)


def _write_parquet(parts: Iterable[Labels], out: Path, paths: bool = True) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (_flat(labels).drop(*([] if paths else ["path"])).to_arrow() for labels in parts)
    first = next(tables)
    with ParquetWriter(out, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _flat(labels: Labels) -> pl.DataFrame:
    of_run = "score" in labels.boxes.columns
    own = ["score", "selected", "rank", "box_id"] if of_run else ["preferred", "iscrowd", "area", "label_id"]
    photos = labels.photos.select("photo_id", "path", "width", "height", image_id="source_id")
    categories = labels.categories.select("task", category_id="source_id")
    rows = labels.boxes.join(photos, "photo_id", maintain_order="left").join(categories, "task", maintain_order="left")
    ids = ["image_id", "category_id", *([] if of_run else [pl.col("source_id").alias("annotation_id")])]
    return rows.select("file_name", "task", *COORDINATES, "class", *own, *ids, "photo_id", "path", "width", "height")


def _tasks_have_own_photos(labels: Labels) -> bool:
    return (labels.photos["tasks"].list.len() < labels.photos["tasks"].explode().n_unique()).any()


def _notes(labels: Labels, kind: str, of_run: bool, counts: Counter[str]) -> tuple[str, ...]:
    notes = []
    if counts["others"]:
        which = "selected" if of_run else "preferred"
        notes.append(f"Boxes left out for not being {which}: {counts['others']:,}. CSV and Parquet keep them.")
    if _tasks_have_own_photos(labels):
        if kind in AS_TRUTH:
            notes.append("Each task has its own photos, which this format cannot say. Use one --task a file, or CSV.")
        elif kind == "coco-results":
            notes.append("To evaluate against COCO-Tasks' own files, one a task, use --format coco-tasks.")
    if counts["crowds"]:
        notes.append(f"Crowd boxes left out, since YOLO has none: {counts['crowds']:,}.")
    if kind == "yolo" and (missing := len(labels.photos) - len(_files(labels))):
        notes.append(f"Photos not copied, since their files are missing: {missing:,}.")
    return tuple(notes)

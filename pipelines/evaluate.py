"""The evaluation job: per-task AP of runs, ours or another system's."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..domain.boxes import COORDINATES, box_ids
from ..domain.errors import AffordexError, UsageError
from ..domain.ids import content_id, file_id, fingerprint
from ..queries.connection import connect, fetch
from ..queries.metrics.matches import MAX_DETECTIONS
from ..store.catalogue import Dataset, LabelSet, Run, listed
from ..store.schemas import PREDICTIONS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.photo_rows import PhotoRows
from .ingest.predictions import read_predictions
from .ingest.settings import IMPORTED
from .runs.matches import rematch_runs
from .runs.predictions import PAIR, as_lists, claim_name, pairs_to_score, publish_run


@reports_damage
def evaluate(runs: Sequence[str], *, store: Location = None) -> pl.DataFrame:
    """The rows of the view `task_ap` for these runs."""
    source = Store.open(store)
    if isinstance(runs, str) or not runs:
        raise UsageError("Give a list of one or more runs.")
    known, datasets = listed(source, Run), listed(source, Dataset)
    for name in runs:
        run = known[name]
        if not datasets[run.dataset].label_set:
            raise AffordexError(f"The run {name!r} is on the dataset {run.dataset!r}, which has no labels.")
        if run.label_set != datasets[run.dataset].label_set:
            rematch_runs(source, run.dataset)
    rows = task_ap(source, runs)
    if empty := [name for name in runs if name not in rows["run"]]:
        raise AffordexError(f"The labels judge none of the tasks of the run {empty[0]!r}.")
    return rows


def task_ap(store: Store, runs: Sequence[str]) -> pl.DataFrame:
    return fetch(connect(store), "metrics/task_ap", runs=list(runs))


def import_predictions(
    predictions: str | Path, *, run: str, dataset: str = "default", store: Location = None, replace: bool = False
) -> int:
    """Makes a run of another system's COCO results, and counts the rows that were about no judged pair.

    `predictions` is a file. For COCO-Tasks it may be a folder or a glob, with a file for each task of the run.
    """
    target = Store.open(store)
    label_set = listed(target, Dataset)[dataset].label_set
    if not label_set:
        raise AffordexError(f"The dataset {dataset!r} has no labels to evaluate against.")
    labels, pairs = listed(target, LabelSet)[label_set], fetch(connect(target), "scoring/pairs", dataset=dataset)
    read = read_predictions(predictions, PhotoRows(target, dataset).listed(), labels, pairs)
    boxes, tasks = read.boxes, read.tasks or [category.task for category in labels.categories]
    key = fingerprint(dataset, *map(file_id, read.files), *(read.tasks or ()))
    claim_name(run, listed(target, Run).get(run), key, replace)

    # The files are the whole answer, so a pair that they do not mention has no boxes. Other labels may give their
    # rows to other pairs, which are then written again.
    meaning = f"{IMPORTED}@{content_id(boxes.select(*PAIR, *COORDINATES).write_csv().encode())[:16]}"
    pairs = pairs.filter(pl.col("task").is_in(tasks)).with_columns(basis=pl.lit(IMPORTED), entry_id=pl.lit(meaning))
    new, written = pairs_to_score(target, key, pairs)
    ids = box_ids(boxes.select(COORDINATES).to_numpy(), key, pl.int_range(len(boxes), eager=True).to_numpy())
    rows = as_lists(new, boxes.with_columns(box_id=ids, selected=True), MAX_DETECTIONS)
    revision = written + bool(len(new))
    target.append(PREDICTIONS, rows.with_columns(run_key=pl.lit(key), revision=revision, seen_in_training=False))
    words = {task: task for task in tasks}
    made = Run(key, dataset, None, None, None, IMPORTED, MAX_DETECTIONS, words, read.tasks is None, revision)
    publish_run(target, run, made, replace)
    return read.left_out

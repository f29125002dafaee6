"""The evaluation job: per-task AP of runs, ours or another system's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ..domain.boxes import COORDINATES, box_ids
from ..domain.errors import AffordexError, UsageError, unknown
from ..domain.ids import content_id, fingerprint
from ..domain.tasks import task_name
from ..queries.connection import connect, fetch
from ..queries.metadata import Filter, photo_groups, required_photos
from ..queries.metrics.matches import MAX_DETECTIONS
from ..store.catalogue import Dataset, LabelSet, Run, listed
from ..store.schemas import PREDICTIONS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.photo_rows import PhotoRows
from .ingest.predictions import read_predictions
from .ingest.settings import IMPORTED
from .ingest.user_tables import Frame
from .runs.average_precision import COLUMNS, task_ap
from .runs.matches import rematch_runs
from .runs.predictions import PAIR, as_lists, claim_name, pairs_to_score, publish_run
from .stages import PLAIN, Stages


@reports_damage
def evaluate(
    runs: Sequence[str],
    *,
    store: Location = None,
    where: Filter | None = None,
    by: str | None = None,
    stages: Stages = PLAIN,
) -> pl.DataFrame:
    """The rows of the view `task_ap` for these runs, on the photos whose metadata meets `where`.

    `by` is a column of the metadata, or a SQL expression. Each of its values gets rows of its own, in a further column.
    """
    source = Store.open(store)
    if isinstance(runs, str) or not runs:
        raise UsageError("Give a list of one or more runs.")
    known, datasets, results = listed(source, Run), listed(source, Dataset), []
    for name in dict.fromkeys(runs):
        dataset = known[name].dataset
        if not datasets[dataset].label_set:
            raise AffordexError(f"The run {name!r} is on the dataset {dataset!r}, which has no labels.")
        chosen, groups = required_photos(source, [dataset], where), None
        if by is not None:
            groups = photo_groups(source, dataset, by, f"photo_{by}" if by in (*COLUMNS, "photo_id") else by)
        rows = task_ap(source, name, chosen, groups, stages)
        # A job that was stopped may have left pairs unmatched.
        if rows["stale"].any() and rematch_runs(source, dataset, stages):
            rows = task_ap(source, name, chosen, groups, stages)
        if rows.is_empty():
            photos = "" if where is None else " on a photo that meets the filter"
            raise AffordexError(f"The labels judge none of the tasks of the run {name!r}{photos}.")
        results.append(rows)
    return pl.concat(results, how="vertical_relaxed")


def check_slices(store: Location, dataset: str, where: Filter | None, by: str | None) -> None:
    """Refuses what `evaluate` would, for a caller that is about to import predictions first."""
    required_photos(source := Store.open(store), [dataset], where)
    if by is not None:
        photo_groups(source, dataset, by, "value")


@reports_damage
def import_predictions(
    predictions: str | Path | Frame,
    *,
    run: str,
    dataset: str = "default",
    tasks: Sequence[str] = (),
    store: Location = None,
    replace: bool = False,
    stages: Stages = PLAIN,
) -> int:
    """Makes a run of another system's predictions, and counts the rows that were about no judged pair.

    `predictions` is a frame, a Parquet or CSV file, or COCO results; for COCO-Tasks also a folder or a glob, with a
    file for each task. They are the whole answer for `tasks`, by default all that the labels have.
    """
    target = Store.open(store)
    label_set = listed(target, Dataset)[dataset].label_set
    if not label_set:
        raise AffordexError(f"The dataset {dataset!r} has no labels to evaluate against.")
    labels, pairs = listed(target, LabelSet)[label_set], fetch(connect(target), "scoring/pairs", dataset=dataset)
    judged = [category.task for category in labels.categories]
    for task in (task for task in map(task_name, tasks) if task not in judged):
        raise unknown("judged task", task, judged)
    read = read_predictions(predictions, PhotoRows(target, dataset), labels, pairs)
    only = sorted({*map(task_name, tasks)}) or read.tasks
    key = fingerprint(dataset, *read.ids, *(only or ()))
    claim_name(run, listed(target, Run).get(run), key, replace)

    # A pair that the files do not mention has no boxes. Other labels may give their rows to other pairs, which are
    # then written again.
    meaning = f"{IMPORTED}@{content_id(read.boxes.select(*PAIR, *COORDINATES).write_csv().encode())[:16]}"
    pairs = pairs.filter(pl.col("task").is_in(only or judged))
    new, written = pairs_to_score(target, key, pairs.with_columns(basis=pl.lit(IMPORTED), entry_id=pl.lit(meaning)))
    new, revision = new.sort(PAIR), written + bool(len(new))
    made_up = box_ids(read.boxes.select(COORDINATES).to_numpy(), key, np.arange(len(read.boxes)))
    boxes = read.boxes.with_columns(pl.col("box_id").fill_null(pl.Series(made_up)), pl.col("selected").fill_null(True))
    boxes = boxes.join(new.select(PAIR).with_row_index("pair"), PAIR, maintain_order="left")
    rows = as_lists(new, boxes, boxes["pair"].to_numpy(), MAX_DETECTIONS)
    target.append(PREDICTIONS, rows.with_columns(run_key=pl.lit(key), revision=revision, seen_in_training=False))
    words = {task: task for task in only or judged}
    made = Run(key, dataset, None, None, None, IMPORTED, MAX_DETECTIONS, words, only is None, revision)
    publish_run(target, run, made, replace, stages)
    return read.left_out + (len(read.boxes.filter(~pl.col("task").is_in(only))) if only else 0)

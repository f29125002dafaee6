"""The evaluation job: per-task AP of runs, ours or another system's."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..domain.boxes import COORDINATES, box_ids
from ..domain.errors import AffordexError, UsageError
from ..domain.ids import file_id, fingerprint
from ..domain.tasks import task_name
from ..queries.connection import connect, fetch
from ..queries.metrics.matches import MAX_DETECTIONS
from ..store.catalogue import Dataset, LabelSet, Run, listed
from ..store.schemas import PREDICTIONS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.detections import results_for
from .ingest.photo_rows import PhotoRows
from .ingest.settings import IMPORTED
from .runs.matches import rematch_runs
from .runs.predictions import as_lists, claim_name, pairs_to_score, publish_run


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

    A `category_id` is the task's id in the labels. For COCO-Tasks that is the task's number.
    """
    target, file = Store.open(store), Path(predictions).expanduser()
    label_set = listed(target, Dataset)[dataset].label_set
    if not label_set:
        raise AffordexError(f"The dataset {dataset!r} has no labels to evaluate against.")
    results, left_out = results_for(file, PhotoRows(target, dataset).listed())
    labels = listed(target, LabelSet)[label_set]
    key = fingerprint(dataset, file_id(file))
    claim_name(run, listed(target, Run).get(run), key, replace)
    pairs = fetch(connect(target), "scoring/pairs", dataset=dataset)
    boxes = results.with_columns(task=_tasks(file, results, labels)).join(
        pairs, pairs.columns, "semi", maintain_order="left"
    )
    if len(results) and boxes.is_empty():
        raise AffordexError(f"{file}: no category_id in it, such as {results['category_id'][0]}, is in the labels.")

    # The file is the whole answer, so a pair that it does not mention has no boxes.
    new, written = pairs_to_score(target, key, pairs.with_columns(basis=pl.lit(IMPORTED), entry_id=pl.lit(IMPORTED)))
    ids = box_ids(boxes.select(COORDINATES).to_numpy(), key, pl.int_range(len(boxes), eager=True).to_numpy())
    rows = as_lists(new, boxes.with_columns(box_id=ids, selected=True), MAX_DETECTIONS)
    revision = written + bool(len(new))
    target.append(PREDICTIONS, rows.with_columns(run_key=pl.lit(key), revision=revision, seen_in_training=False))
    words = {category.task: category.task for category in labels.categories}
    publish_run(
        target, run, Run(key, dataset, None, None, None, IMPORTED, MAX_DETECTIONS, words, True, revision), replace
    )
    return left_out + len(results) - len(boxes)


def _tasks(file: Path, results: pl.DataFrame, labels: LabelSet) -> pl.Expr:
    """Each row's task: by its `category_name` where that is a task, else by its `category_id`."""
    by_id: dict[str, str] = {}
    used = set(results["category_id"].unique())
    for category in labels.categories:
        if category.source_id is None or category.source_id not in used:
            continue
        if by_id.setdefault(category.source_id, category.task) != category.task:
            raise AffordexError(
                f"{file}: category_id {category.source_id} is both {by_id[category.source_id]!r} and "
                f"{category.task!r} in this dataset's labels."
            )
    tasks = {category.task for category in labels.categories}
    names = {name: task_name(name) for name in results["class"].drop_nulls().unique() if name.strip()}
    by_name = {name: task for name, task in names.items() if task in tasks}
    return pl.coalesce(
        pl.col("class").replace_strict(by_name, default=None, return_dtype=pl.String),
        pl.col("category_id").replace_strict(by_id, default=None, return_dtype=pl.String),
    )

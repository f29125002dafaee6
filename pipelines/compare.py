"""Compares runs task by task, with bootstrap intervals over photos. All runs are measured on the same draws."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..queries.connection import connect, fetch
from ..queries.metrics.bootstrap import AMONG_SELECTED, AT_HALF, METRICS, RECALLS, Ranking, measure, weightings
from ..store.tables import Location
from .damage import reports_damage
from .evaluate import evaluate

PHOTO = ["file_name", "namesake"]
ALONE = "Evaluate each run alone."


@dataclass(frozen=True)
class Comparison:
    """In every frame, a null `task` stands for the mean over the tasks that have a figure."""

    runs: tuple[str, ...]
    figures: pl.DataFrame
    """run, task, metric (ap50, ap50_selected, precision or recall), value, and the interval's low and high."""
    differences: pl.DataFrame
    """The same columns, for each later run minus the first."""
    curves: pl.DataFrame
    """run, task, recall, precision, and the score that reaches that recall: COCO's 101 points at IoU 0.5."""
    task_ap: pl.DataFrame
    """The runs' rows of the view `task_ap`, on all their tasks and photos."""
    tasks_left_out: tuple[str, ...]
    """Those that only some of the runs have."""
    photos: int
    samples: int
    level: float

    def mean(self, run: str, metric: str = "ap50") -> tuple[float, float, float]:
        """The mean over tasks, and its interval."""
        return _mean_row(self.figures, run, metric)

    def difference(self, run: str, metric: str = "ap50") -> tuple[float, float, float]:
        """The run's mean minus the first run's, and its paired interval."""
        return _mean_row(self.differences, run, metric)


@reports_damage
def compare(
    runs: Sequence[str],
    *,
    store: Location = None,
    photo_ids: Collection[str] | None = None,
    samples: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> Comparison:
    """Measures one run or several on the tasks that they share, and on `photo_ids` alone if those are given.

    Runs on different datasets are paired too, if the datasets have the same labels.
    """
    if samples < 1 or seed < 0 or not 0 < level < 1:
        raise UsageError("--samples is 1 or more, --seed is 0 or more, and the level lies between 0 and 1.")
    task_ap = evaluate(runs, store=store)
    if len(set(runs)) < len(runs):
        raise UsageError("Name each run once.")
    for run in task_ap.filter("stale")["run"].head(1):
        raise AffordexError(f"The run {run!r} is stale: it no longer covers the dataset's pairs. Score it again.")
    connection = connect(store)
    pairs = _paired(fetch(connection, "metrics/compared_pairs", runs=list(runs)), runs, photo_ids)
    tasks, photos = pairs["task"].unique().sort().to_list(), pairs["photo"].n_unique()

    rankings = []
    for run in runs:
        own = pairs.filter(run=run).select("task", "photo_id", "photo")
        matches = fetch(connection, "metrics/ranked_matches", run=run).join(
            own, ["task", "photo_id"], maintain_order="left"
        )
        by_task = matches.partition_by("task", as_dict=True)
        parts = [by_task.get((task,), matches.clear()) for task in tasks]
        rankings.append([(Ranking(part, AT_HALF, photos), Ranking(part, AMONG_SELECTED, photos)) for part in parts])
    blocks = [
        [[measure(everything, selected, weights) for everything, selected in of_run] for of_run in rankings]
        for weights in weightings(photos, samples, seed)
    ]
    values = _with_mean(np.concatenate(blocks, axis=-1))
    return Comparison(
        runs=tuple(runs),
        figures=_intervals(values, runs, tasks, level),
        differences=_intervals(values[1:] - values[0], runs[1:], tasks, level),
        curves=_curves([[everything for everything, _ in of_run] for of_run in rankings], runs, tasks),
        task_ap=task_ap,
        tasks_left_out=tuple(task_ap.filter(pl.len().over("task") < len(runs))["task"].unique().sort()),
        photos=photos,
        samples=samples,
        level=level,
    )


def _paired(pairs: pl.DataFrame, runs: Sequence[str], photo_ids: Collection[str] | None) -> pl.DataFrame:
    """The pairs to measure on, each with a number for its `photo`. Refuses runs that differ in them."""
    pairs = pairs.filter(pl.col("run").n_unique().over("task") == len(runs))
    if pairs.is_empty():
        raise AffordexError(f"The runs {', '.join(map(repr, runs))} have no task in common. {ALONE}")
    if photo_ids is not None:
        wanted = pl.Series(list(photo_ids), dtype=pl.String).implode()
        pairs = pairs.filter(pl.col("photo_id").is_in(wanted).any().over(PHOTO))
        if pairs.is_empty():
            raise AffordexError("None of the given photo_ids is a judged photo of these runs.")
    differing = pairs.filter(pl.len().over("task", *PHOTO, "positives") < len(runs)).sort("task", *PHOTO, "run")
    for run, task, name in differing.select("run", "task", "file_name").head(1).iter_rows():
        raise AffordexError(
            f"These runs cannot be paired, since their photos or labels differ: the labels of {name!r} for {task!r} "
            f"that {run!r} is measured on are not those of every other run. {ALONE}"
        )
    return pairs.with_columns(photo=pl.struct(PHOTO).rank("dense").cast(pl.Int64) - 1)


def _with_mean(values: np.ndarray) -> np.ndarray:
    """Adds the mean over tasks to runs x tasks x ..., as one more task."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.concatenate([values, np.nanmean(values, axis=1, keepdims=True)], axis=1)


def _intervals(values: np.ndarray, runs: Sequence[str], tasks: Sequence[str], level: float) -> pl.DataFrame:
    """`values` is runs x tasks and their mean x metrics x samples, and its first sample is the data as it is."""
    flat = values.reshape(-1, values.shape[-1])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nanquantile(flat[:, 1:], [(1 - level) / 2, (1 + level) / 2], axis=1).reshape(2, len(flat))
    rows = _grid(runs, tasks, pl.Series("metric", METRICS))
    return rows.with_columns(value=flat[:, 0], low=low, high=high).fill_nan(None)


def _curves(rankings: Sequence[Sequence[Ranking]], runs: Sequence[str], tasks: Sequence[str]) -> pl.DataFrame:
    points = np.array([[ranking.curve() for ranking in of_run] for of_run in rankings])
    points[:, [not len(ranking.positive_photos) for ranking in rankings[0]]] = np.nan
    points = _with_mean(points)
    points[:, -1, 1] = np.nan
    rows = _grid(runs, tasks, pl.Series("recall", RECALLS))
    rows = rows.with_columns(precision=points[:, :, 0].ravel(), score=points[:, :, 1].ravel())
    return rows.fill_nan(None).drop_nulls("precision")


def _grid(runs: Sequence[str], tasks: Sequence[str], last: pl.Series) -> pl.DataFrame:
    rows = pl.DataFrame({"run": list(runs)}, {"run": pl.String})
    for column in (pl.Series("task", [*tasks, None], pl.String), last):
        rows = rows.join(column.to_frame(), how="cross", maintain_order="left_right")
    return rows


def _mean_row(rows: pl.DataFrame, run: str, metric: str) -> tuple[float, float, float]:
    return rows.filter(pl.col("task").is_null(), run=run, metric=metric).select("value", "low", "high").row(0)

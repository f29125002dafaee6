"""Compares runs task by task, with bootstrap intervals over groups of near-duplicates. All runs get the same draws."""

import functools
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..features.images.duplicates import near_duplicates
from ..queries.connection import connect_to_runs, fetch
from ..queries.metadata import Filter, of_photos, required_photos
from ..queries.metrics.bootstrap import METRICS, RECALLS, measure, weightings
from ..queries.metrics.rankings import rankings
from ..store.catalogue import Run, listed
from ..store.tables import Location, Store
from .damage import reports_damage
from .evaluate import evaluate
from .ingest.contents import stored_signatures
from .stages import PLAIN, Stages

PHOTO = ["file_name", "namesake"]
KEPT_WEIGHTS = 25_000_000
"""More are drawn again for each task."""
ALONE = "Evaluate each run alone."


class Stale(AffordexError):
    """A run has no figures to compare."""

    task_ap: pl.DataFrame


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
    """The runs' rows of the view `task_ap`, on all their tasks and on the photos that meet `where`."""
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
    where: Filter | None = None,
    samples: int = 1000,
    level: float = 0.95,
    seed: int = 0,
    stages: Stages = PLAIN,
) -> Comparison:
    """Measures one run or several on the tasks that they share, and on the photos in `photo_ids` that meet `where`.

    Runs on different datasets are paired too, if the datasets have the same labels.
    """
    if samples < 1 or seed < 0 or not 0 < level < 1:
        raise UsageError("--samples is 1 or more, --seed is 0 or more, and the level lies between 0 and 1.")
    task_ap = evaluate(runs, store=store, where=where, stages=stages)
    if len(set(runs)) < len(runs):
        raise UsageError("Name each run once.")
    for run in task_ap.filter("stale")["run"].head(1):
        stale = Stale(f"The run {run!r} is stale: it no longer covers the dataset's pairs. Score it again.")
        stale.task_ap = task_ap
        raise stale
    shared = task_ap.filter(pl.len().over("task") == len(runs)).select("task").unique().sort("task")
    if shared.is_empty():
        raise AffordexError(f"The runs {', '.join(map(repr, runs))} have no task in common. {ALONE}")
    source, tasks = Store.open(store), shared["task"].to_list()
    known = listed(source, Run)
    connection = connect_to_runs(source, {name: known[name] for name in runs})
    filtered = required_photos(source, {known[name].dataset for name in runs}, where)
    paired = _paired(of_photos(fetch(connection, "metrics/compared_photos", shared=shared), filtered), photo_ids)
    photos = paired["photo"].n_unique()

    draws = functools.partial(weightings, _groups(source, paired), samples, seed)
    drawn = list(draws()) if photos * samples <= KEPT_WEIGHTS else None
    values, points = np.zeros((len(runs), len(tasks), len(METRICS), samples + 1)), []
    stages.progress("Drawing intervals", 0, len(runs) * len(tasks))
    for number, run in enumerate(runs):
        for place, (everything, selected) in enumerate(rankings(connection, run, tasks, paired.filter(run=run))):
            values[number, place] = np.hstack([measure(everything, selected, weights) for weights in drawn or draws()])
            points.append(everything.curve())
            stages.progress("Drawing intervals", len(points), len(runs) * len(tasks))
    values = _with_mean(values)
    return Comparison(
        runs=tuple(runs),
        figures=_intervals(values, runs, tasks, level),
        differences=_intervals(values[1:] - values[0], runs[1:], tasks, level),
        curves=_curves(np.reshape(points, (len(runs), len(tasks), 2, -1)), runs, tasks),
        task_ap=task_ap,
        tasks_left_out=tuple(task_ap.filter(pl.len().over("task") < len(runs))["task"].unique().sort()),
        photos=photos,
        samples=samples,
        level=level,
    )


def _paired(photos: pl.DataFrame, photo_ids: Collection[str] | None) -> pl.DataFrame:
    """Each run's photos to measure on, with one number in `photo` for all runs. Refuses runs that differ in them."""
    if photo_ids is not None:
        photos = photos.join(of_photos(photos, photo_ids), PHOTO, "semi")
        if photos.is_empty():
            raise AffordexError("None of the given photo_ids is a judged photo of these runs.")
    differing = photos.drop_nulls("differing").sort("differing", *PHOTO, "run")
    for run, task, name in differing.select("run", "differing", "file_name").head(1).iter_rows():
        raise AffordexError(
            f"These runs cannot be paired, since their photos or labels differ: the labels of {name!r} for {task!r} "
            f"that {run!r} is measured on are not those of every other run. {ALONE}"
        )
    if (photos["run"].n_unique() * photos.n_unique(PHOTO)) != len(photos):
        raise AffordexError(
            f"These runs cannot be paired, since other photos of their datasets meet the filter. {ALONE}"
        )
    return photos.with_columns(photo=pl.struct(PHOTO).rank("dense").cast(pl.Int64) - 1)


def _groups(store: Store, paired: pl.DataFrame) -> np.ndarray:
    """For each `photo`, a number from 0 that it shares with its copies and near-duplicates."""
    photos = paired.group_by("photo").agg(pl.col("image_id").min()).sort("photo")
    images = photos["image_id"].drop_nulls().unique().to_list()
    groups = near_duplicates(images, stored_signatures(store, images), fewest=2)
    group_of = {image: number for number, group in enumerate(groups) for image in group}
    group = pl.col("image_id").replace_strict(group_of, default=None, return_dtype=pl.Int64)
    first = pl.col("photo").min().over(group.fill_null(len(groups) + pl.col("photo")))
    return photos.select(first.rank("dense") - 1).to_series().to_numpy()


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


def _curves(points: np.ndarray, runs: Sequence[str], tasks: Sequence[str]) -> pl.DataFrame:
    """`points` is runs x tasks x (precision, score) x recalls."""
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

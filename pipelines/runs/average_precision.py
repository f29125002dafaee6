"""A run's rows of the view `task_ap`, for any slices of its photos, in memory that does not grow with the run."""

from collections.abc import Collection

import numpy as np
import polars as pl

from ...queries.connection import connect_to_runs, fetch
from ...queries.metadata import of_photos
from ...queries.metrics.bootstrap import AMONG_SELECTED, Ranking
from ...queries.metrics.greedy import THRESHOLDS
from ...queries.metrics.rankings import rankings
from ...store.catalogue import Run, listed
from ...store.tables import Store
from ..stages import PLAIN, Stages

FIGURES = ("ap50", "ap", "ap50_selected", "ap50_positive_photos")
COLUMNS = ("run", "task", *FIGURES, "positives", "photos", "photos_missing", "photos_seen_in_training", "stale")
SLICES_AT_ONCE = 32


def task_ap(
    store: Store,
    name: str,
    photo_ids: Collection[str] | None = None,
    groups: pl.DataFrame | None = None,
    stages: Stages = PLAIN,
) -> pl.DataFrame:
    """On `photo_ids`, or on all. `groups` has `photo_id` and one more column, whose values are measured apart."""
    run = listed(store, Run)[name]
    with connect_to_runs(store, {name: run}) as connection:
        photos = fetch(connection, "metrics/photo_order", dataset=run.dataset).select("photo_id")
        photos = of_photos(photos if groups is None else groups, photo_ids)
        values = photos.drop("photo_id").to_series() if groups is not None else pl.repeat(0, len(photos), eager=True)
        # Photos without a value come last.
        slices = (values.rank("dense").cast(pl.Int64) - 1).fill_null(values.drop_nulls().n_unique())
        photos = photos.select("photo_id", slice=slices, photo=pl.int_range(pl.len()))
        rows = fetch(connection, "metrics/coverage", run=name, measured=photos)
        tasks = rows.filter(~pl.col("stale"), pl.col("positives") > 0)["task"].unique().sort().to_list()

        # The last stands for the tasks that have no AP.
        figures = np.full((len(tasks) + 1, slices.n_unique(), len(FIGURES)), np.nan)
        stages.progress("Evaluating", 0, len(tasks))
        for place, ranked in enumerate(rankings(connection, name, tasks, photos) if tasks else ()):
            figures[place] = _figures(*ranked, slices.to_numpy())
            stages.progress("Evaluating", place + 1, len(tasks))
    places = {task: place for place, task in enumerate(tasks)}
    chosen = [-1 if stale else places.get(task, -1) for task, stale in rows["task", "stale"].iter_rows()]
    measured = pl.DataFrame(figures[np.array(chosen, int), rows["slice"].to_numpy()], FIGURES, orient="row")
    group = [] if groups is None else [values.unique().sort(nulls_last=True).gather(rows["slice"])]
    run_names = pl.Series("run", [name] * len(rows), pl.String)
    return pl.DataFrame([run_names, *group, rows["task"], *measured.fill_nan(None), *rows.drop("slice", "task")])


def _figures(everything: Ranking, selected: Ranking, slices: np.ndarray) -> np.ndarray:
    """Slices x `FIGURES`. A slice is a weighting in which its own photos count once and the others not at all."""
    blocks, numbers = [], np.arange(slices.max() + 1)
    for start in numbers[::SLICES_AT_ONCE]:
        weights = (slices[:, None] == numbers[start : start + SLICES_AT_ONCE]).astype(np.float64)
        ap = everything.measure(weights, range(len(THRESHOLDS)))[0]
        positive = everything.measure(weights * (everything.positives > 0)[:, None])[0, 0]
        blocks.append(
            np.stack([ap[0], ap.mean(axis=0), selected.measure(weights, [AMONG_SELECTED])[0, 0], positive], 1)
        )
    return np.concatenate(blocks)

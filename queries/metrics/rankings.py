"""Reads a run task by task, so that memory does not grow with its predictions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from ..connection import fetch
from .bootstrap import Events, Ranking

PAIRS_AT_ONCE = 20_000


def rankings(
    connection: DuckDBPyConnection, run: str, tasks: Sequence[str], photos: pl.DataFrame
) -> Iterator[tuple[Ranking, Ranking]]:
    """For each of the sorted `tasks`, the ranking of all its predictions and that of the selected ones.

    `photos` numbers the `photo_id`s to measure on from 0, in `photo`.
    """
    measured = photos.select("photo_id", "photo")
    ordered = fetch(connection, "metrics/ranked_photos", measured=measured)
    outcomes = _ByTask(fetch(connection, "metrics/ranked_outcomes", run=run))
    labels = _ByTask(fetch(connection, "metrics/positives", run=run).join(ordered, "photo_id"))
    counts = dict(fetch(connection, "metrics/pair_counts").iter_rows())
    for some in task_ranges({task: counts.get(task, 0) for task in tasks}):
        rows = fetch(connection, "metrics/ranked_pairs", run=run, **some)
        pairs = _ByTask(ordered.join(rows, "photo_id", maintain_order="left"))
        for task in some["wanted"]["task"]:
            positives = np.bincount(labels[task]["photo"].to_numpy(), minlength=len(photos))
            yield _ranked(pairs[task], outcomes[task], positives)


def task_ranges(pairs: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    """A few tasks at a time by their numbers of `pairs`, sorted, as a query's `wanted`, `first` and `last`."""
    tasks = pl.DataFrame(sorted(pairs.items()), {"task": pl.String, "pairs": pl.Int64}, orient="row")
    for _, some in tasks.group_by(range=pl.col("pairs").cum_sum() // PAIRS_AT_ONCE, maintain_order=True):
        yield {"wanted": some.select("task"), "first": some["task"][0], "last": some["task"][-1]}


class _ByTask:
    def __init__(self, rows: pl.DataFrame) -> None:
        self._none, self._parts = rows.clear(), rows.partition_by("task", as_dict=True)

    def __getitem__(self, task: str) -> pl.DataFrame:
        return self._parts.get((task,), self._none)


def _ranked(pairs: pl.DataFrame, outcomes: pl.DataFrame, positives: np.ndarray) -> tuple[Ranking, Ranking]:
    counts = pairs["score"].list.len().cast(pl.Int64)
    scores, selected = (pairs[name].explode(empty_as_null=False).to_numpy() for name in ("score", "selected"))
    photo = np.repeat(pairs["photo"].to_numpy(), counts.to_numpy())
    outcomes = outcomes.join(pairs.select("photo_id", start=counts.cum_sum() - counts), "photo_id")
    index, hits, ignored = outcomes.select(pl.col("start") + pl.col("rank"), "hits", "ignored").to_numpy().T
    everything = Ranking(scores, photo, Events(index, hits, ignored), positives)
    if selected.all():
        return everything, everything
    kept = selected[index]
    events = Events(np.cumsum(selected)[index[kept]] - 1, hits[kept], ignored[kept])
    return everything, Ranking(scores[selected], photo[selected], events, positives)

"""Keeps each run's `matches` in step with its predictions and its dataset's labels."""

from dataclasses import replace

import polars as pl

from ...queries.connection import connect_to_runs, fetch, stream
from ...queries.metrics.matches import match_rows
from ...store.catalogue import Dataset, Run, listed, update
from ...store.schemas import CATALOGUE, MATCHES
from ...store.tables import Store
from ..stages import PLAIN, Stages

PAIRS_AT_ONCE = 2048
ROWS_A_COMMIT = 500_000


def with_matches(store: Store, run: Run, stages: Stages = PLAIN) -> Run:
    """Matches the pairs whose predictions or labels are new, and names the current labels in the run."""
    label_set = listed(store, Dataset)[run.dataset].label_set
    run = replace(run, label_set=label_set, match_set=label_set and run.key)
    if label_set is None:
        return run
    with connect_to_runs(store, {"run": run}) as connection:
        wanted = fetch(connection, "metrics/unmatched")
        if wanted.is_empty():
            return run
        labels, rows, done = fetch(connection, "metrics/unmatched_labels", wanted=wanted), [], 0
        stages.progress("Matching", 0, len(wanted))
        for pairs in stream(connection, "metrics/unmatched_predictions", PAIRS_AT_ONCE, key=run.key):
            rows.append(match_rows(pairs, labels))
            done += len(pairs)
            if sum(map(len, rows)) >= ROWS_A_COMMIT:
                store.append(MATCHES, pl.concat(rows))
                rows.clear()
            stages.progress("Matching", done, len(wanted))
    if rows:
        store.append(MATCHES, pl.concat(rows))
    return run


def rematch_runs(store: Store, dataset: str, stages: Stages = PLAIN) -> bool:
    """Whether that changed anything."""

    def matched(run: Run | None) -> Run | None:
        return with_matches(store, run, stages) if run and run.dataset == dataset else run

    before = store.stamp(MATCHES), store.stamp(CATALOGUE)
    for name in listed(store, Run).entries:
        update(store, Run, name, matched)
    return before != (store.stamp(MATCHES), store.stamp(CATALOGUE))

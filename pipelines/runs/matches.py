"""Keeps each run's `matches` in step with its predictions and its dataset's labels."""

from dataclasses import replace

import polars as pl

from ...domain.ids import fingerprint
from ...queries.connection import connect, fetch
from ...queries.metrics.matches import PAIR, match_rows
from ...store.catalogue import Dataset, LabelSet, Run, listed, update
from ...store.schemas import JUDGED, LABELS, MATCHES, PREDICTIONS
from ...store.tables import Store


def with_matches(store: Store, run: Run) -> Run:
    """Writes the run's matches against the current labels, unless they are there, and names them in the run."""
    label_set = listed(store, Dataset)[run.dataset].label_set
    if label_set is None:
        return replace(run, label_set=None, match_set=None)
    asked = pl.col("task").is_in(pl.Series(list(run.wording), dtype=pl.String).implode())
    rows = store.scan(PREDICTIONS).filter(asked, pl.col("revision") <= run.revision, run_key=run.key)
    # Two jobs may add rows to one revision, so the number of rows tells the states apart.
    key = fingerprint(run.key, run.revision, sorted(run.wording), label_set, rows.select(pl.len()).collect().item())
    if store.scan(MATCHES).filter(match_set=key).select("match_set").head(1).collect().is_empty():
        judged = store.scan(JUDGED).filter(label_set=label_set).select("photo_id", task="tasks").explode("task")
        latest = rows.filter(pl.col("attempt") == pl.col("attempt").max().over(PAIR)).join(judged, PAIR, "semi")
        labels = store.scan(LABELS).filter(asked, label_set=label_set).collect()
        labels = labels.with_columns(difficult=pl.col("label_id").is_in(listed(store, LabelSet)[label_set].difficult))
        order = fetch(connect(store), "metrics/photo_order", dataset=run.dataset)
        store.append(MATCHES, match_rows(latest.collect(), labels, order).with_columns(match_set=pl.lit(key)))
    return replace(run, label_set=label_set, match_set=key)


def rematch_runs(store: Store, dataset: str) -> None:
    for name in listed(store, Run).entries:
        update(store, Run, name, lambda run: with_matches(store, run) if run and run.dataset == dataset else run)

"""Writes a run's predictions, and makes them visible."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES
from ...models.scorer import Scores
from ...store.catalogue import Run, listed, require_free, update
from ...store.schemas import PREDICTIONS
from ...store.tables import Store
from ..retrieval.candidates import Chunk
from .matches import with_matches

PAIR = ["task", "photo_id"]
BOX_COLUMNS = ["box_id", *COORDINATES, "class", "score", "selected"]


def claim_name(name: str, holder: Run | None, key: str, replace_run: bool) -> Run | None:
    """The run that this one continues, if any. Refuses a name that a run with other settings has."""
    same = bool(holder and holder.key == key)
    require_free(name, holder, same, replace_run)
    return holder if same else None


def pairs_to_score(store: Store, key: str, pairs: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Of `pairs`, with their `basis` and `entry_id`, those without a current row, each with its next `attempt`.

    Also the latest revision that has rows or was published. Its rows may have been forgotten since.
    """
    rows = store.scan(PREDICTIONS).filter(run_key=key).select(*PREDICTIONS.key, "revision", "basis", "entry_id")
    latest = PREDICTIONS.latest(rows).drop("run_key").collect()
    new = pairs.join(latest, [*PAIR, "basis", "entry_id"], "anti").join(latest.select(*PAIR, "attempt"), PAIR, "left")
    published = [run.revision for run in listed(store, Run).entries.values() if run.key == key]
    revision = max([latest.select(pl.col("revision").max()).item() or 0, *published])
    return new.with_columns(pl.col("attempt").fill_null(0) + 1), revision


def prediction_rows(chunk: Chunk, task: str, scores: Scores | None, keep_top: int) -> pl.DataFrame:
    """One row a photo, with its best boxes as lists. `scores` is None where the photos have no box."""
    score, selected = (scores.score, scores.selected) if scores else (np.zeros(0), np.zeros(0, bool))
    boxes = chunk.boxes.with_columns(score=pl.Series(score, dtype=pl.Float64), selected=pl.Series(selected))
    pairs = chunk.photos.select("photo_id", task=pl.lit(task))
    return as_lists(pairs, boxes.with_columns(task=pl.lit(task)), keep_top)


def as_lists(pairs: pl.DataFrame, boxes: pl.DataFrame, keep_top: int) -> pl.DataFrame:
    """Adds to each pair its boxes as lists, best first. Equal scores keep their order."""
    ranked = boxes.sort("score", descending=True, maintain_order=True)
    lists = ranked.group_by(PAIR).agg(pl.col(BOX_COLUMNS).head(keep_top))
    return pairs.join(lists, PAIR, "left").with_columns(pl.col(BOX_COLUMNS).fill_null([]))


def publish_run(store: Store, name: str, run: Run, replace_run: bool) -> None:
    """Matches the run against its dataset's labels, and shows both at once."""

    def merged(holder: Run | None) -> Run:
        # Another job may have scored other tasks meanwhile.
        shown = claim_name(name, holder, run.key, replace_run) or run
        return with_matches(
            store,
            replace(
                run,
                revision=max(run.revision, shown.revision),
                wording=shown.wording | run.wording,
                entry_ids=shown.entry_ids | run.entry_ids,
                all_tasks=shown.all_tasks or run.all_tasks,
            ),
        )

    update(store, Run, name, merged)

"""Writes a run's predictions, and makes them visible."""

from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from ...domain.boxes import COORDINATES
from ...models.scorer import Scores
from ...store.catalogue import Run, listed, require_free, update
from ...store.schemas import PREDICTIONS
from ...store.tables import Store
from ..retrieval.candidates import Chunk
from ..stages import Stages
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
    rows = store.scan(PREDICTIONS).filter(run_key=key)
    # Where the pairs have enums, a million of them take a few megabytes.
    alike = (pl.col(name).cast(pairs.schema[name], strict=False) for name in (*PAIR, "basis", "entry_id"))
    stored = rows.select(*alike, "attempt", "revision").collect(engine="streaming")
    latest = stored.sort("attempt").unique(PAIR, keep="last")
    new = pairs.join(latest, [*PAIR, "basis", "entry_id"], "anti").join(latest.select(*PAIR, "attempt"), PAIR, "left")
    published = [run.revision for run in listed(store, Run).entries.values() if run.key == key]
    revision = max([stored.select(pl.col("revision").max()).item() or 0, *published])
    return new.with_columns(pl.col("attempt").fill_null(0) + 1), revision


def prediction_rows(chunk: Chunk, task: str, scores: Scores | None, keep_top: int) -> pl.DataFrame:
    """One row a photo, with its best boxes as lists. `scores` is None where the photos have no box."""
    score, selected = (scores.score, scores.selected) if scores else (np.zeros(0), np.zeros(0, bool))
    boxes = chunk.boxes.with_columns(score=pl.Series(score, dtype=pl.Float64), selected=pl.Series(selected))
    return as_lists(chunk.photos.select("photo_id", task=pl.lit(task)), boxes, chunk.candidates.photo, keep_top)


def as_lists(pairs: pl.DataFrame, boxes: pl.DataFrame, pair: np.ndarray, keep_top: int) -> pl.DataFrame:
    """Adds to each pair its boxes as lists, best first. `pair` has each box's row. Equal scores keep their order."""
    order, counts = np.lexsort((-boxes["score"].to_numpy(), pair)), np.bincount(pair, minlength=len(pairs))
    rank = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    best = boxes.select(BOX_COLUMNS)[order[rank < keep_top]].rechunk()
    ends = np.append(0, np.cumsum(np.minimum(counts, keep_top)))
    return pairs.hstack([pl.Series(each.name, pa.LargeListArray.from_arrays(ends, each.to_arrow())) for each in best])


def publish_run(store: Store, name: str, run: Run, replace_run: bool, stages: Stages) -> None:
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
            stages,
        )

    update(store, Run, name, merged)

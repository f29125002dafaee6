"""Lets a store's marks act on a search, at once and without training."""

import functools
from dataclasses import replace

import numpy as np
import polars as pl

from ...features.encoders import with_text
from ...models.candidates import concatenated
from ...models.hd.marks import Marked, WithMarks
from ...queries.connection import connect, fetch
from ...store.catalogue import Dataset, FeatureSettings, listed
from ...store.marks import latest_marks
from ...store.photos import usable_photos
from ...store.schemas import MARKS, PHOTOS
from ...store.tables import Store
from ..ingest.settings import encoders_of
from ..scorers import NamedScorer
from .candidates import stored_chunks

MOST_MARKS = 200
"""Of one task, the latest."""


def with_marks(store: Store, scorer: NamedScorer, settings: FeatureSettings, task: str | None = None) -> NamedScorer:
    """The scorer, moved by the marks of one task or of all. It reads the store now, and never again."""
    stamps = (store.stamp(MARKS), store.stamp(PHOTOS))
    marks = latest_marks(store, **({"task": task} if task else {})).drop_nulls("verdict") if stamps[0] else None
    if marks is None or marks.is_empty():
        return scorer
    by_task = {task: _marked(store, settings, task, stamps) for task in marks["task"].unique()}
    return replace(scorer, scorer=WithMarks(scorer.scorer, by_task.get), indexed=False)


@functools.lru_cache(256)
def _marked(store: Store, settings: FeatureSettings, task: str, stamps: object) -> Marked | None:
    """Marks count from every dataset of the same kind of photo that shares an encoder with the one searched."""
    connection, datasets, parts = connect(store), listed(store, Dataset).entries, []
    for name, dataset in datasets.items():
        if dataset.features.depth == settings.depth and {e.id for e in dataset.features.encoders} & {
            e.id for e in settings.encoders
        }:
            marks = fetch(connection, "scoring/training_marks", dataset=name).filter(task=task).tail(MOST_MARKS)
            photos = usable_photos(store, name).join(marks, "photo_id", "semi")
            for chunk in (
                stored_chunks(store, connection, name, dataset.features, photos, "detected") if len(photos) else ()
            ):
                own = chunk.boxes.join(marks, ["photo_id", "box_id"], "left", maintain_order="left")["preferred"]
                parts.append((chunk.candidates, own))
    if not parts:
        return None
    seen = replace(
        concatenated([boxes for boxes, _ in parts]), images=np.concatenate([boxes.images for boxes, _ in parts])
    )
    encoders = [encoder for encoder in encoders_of(settings) if encoder.id in seen.embeddings]
    preferred = pl.concat([own for _, own in parts])
    rows = preferred.is_not_null().arg_true().to_numpy()
    if not (len(rows) and with_text(encoders)):
        return None
    return Marked.of(seen, rows, preferred.drop_nulls().to_numpy(), encoders)

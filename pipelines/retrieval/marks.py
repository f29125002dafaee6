"""Lets a store's marks act on a search, at once and without training."""

import functools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from ...features.encoders import with_text
from ...models.candidates import concatenated
from ...models.hd.marks import Marked, WithMarks
from ...queries.connection import connect
from ...store.catalogue import Dataset, FeatureSettings, listed
from ...store.marks import latest_marks
from ...store.photos import usable_photos
from ...store.schemas import MARKS, PHOTOS
from ...store.tables import Store
from ..ingest.settings import encoders_of
from ..scorers import NamedScorer
from .candidates import Chunk, stored_chunks
from .index import current_index

PHOTO = ["photo_id", "image_id"]
MOST_MARKS = 200
"""Of one task, the latest."""


def with_marks(
    store: Store, scorer: NamedScorer, settings: FeatureSettings, task: str | None = None, indexed: str | None = None
) -> NamedScorer:
    """The scorer, moved by the marks of one task or of all. It reads the store now, and never again.

    Marked photos of the dataset `indexed` come from its index, which is quicker than the tables.
    """
    stamps = (store.stamp(MARKS), store.stamp(PHOTOS))
    marks = latest_marks(store, **({"task": task} if task else {})).drop_nulls("verdict") if stamps[0] else None
    if marks is None or marks.is_empty():
        return scorer
    by_task = {task: _marked(store, settings, task, indexed, stamps) for task in marks["task"].unique()}
    return replace(scorer, scorer=WithMarks(scorer.scorer, by_task.get))


@functools.lru_cache(256)
def _marked(store: Store, settings: FeatureSettings, task: str, indexed: str | None, stamps: object) -> Marked | None:
    """Marks count from every dataset of the same kind of photo that shares an encoder with the one searched."""
    every, parts = latest_marks(store, task=task).drop_nulls("verdict").sort("created_at"), []
    for name, dataset in listed(store, Dataset).entries.items():
        marks, features = every.filter(dataset=name).tail(MOST_MARKS), dataset.features
        shared = {encoder.id for encoder in features.encoders} & {encoder.id for encoder in settings.encoders}
        if len(marks) and shared and features.depth == settings.depth:
            for chunk in _marked_photos(store, name, features, marks, name == indexed):
                boxes = chunk.photos[chunk.candidates.photo].select(PHOTO).with_columns(chunk.boxes["box_id"])
                verdicts = boxes.join(marks, boxes.columns, "left", maintain_order="left")["verdict"]
                parts.append((chunk.candidates, verdicts == "right"))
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


def _marked_photos(
    store: Store, dataset: str, settings: FeatureSettings, marks: pl.DataFrame, indexed: bool
) -> Iterable[Chunk]:
    if not indexed:
        photos = usable_photos(store, dataset).join(marks, PHOTO, "semi")
        return stored_chunks(store, connect(store), dataset, settings, photos, "detected") if len(photos) else []
    index = current_index(store, dataset, settings)
    index = index.among(set(index.photos.join(marks, PHOTO, "semi")["photo_id"]))
    return [index.chunk(rows)] if len(rows := index.boxes.rows_of(np.flatnonzero(index.live))) else []

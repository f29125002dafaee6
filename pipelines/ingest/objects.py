"""Stores what each detected box of a dataset is, for the view `objects`."""

from dataclasses import asdict

import numpy as np
import polars as pl

from ...domain.ids import fingerprint
from ...features.encoders import with_text
from ...features.language.bank import bank
from ...features.runtime.runners import cpu_streams
from ...features.runtime.threads import in_threads
from ...models import code_id
from ...models.zero_shot.recognition import recognise
from ...models.zero_shot.suitability import class_object
from ...queries.connection import connect
from ...store.catalogue import FeatureSettings
from ...store.photos import usable_photos
from ...store.schemas import OBJECTS
from ...store.tables import Store
from ..retrieval.candidates import Chunk, stored_chunks
from ..stages import Stages
from .settings import encoders_of

LEAST_PROBABILITY = 0.01
MOST_CHUNKS = 4
"""Recognised side by side. Each holds all the vectors of its photos."""


def recognise_photos(store: Store, dataset: str, settings: FeatureSettings, stages: Stages) -> None:
    """Does those that are new, or were last recognised with other settings or by another version. It opens none."""
    basis, photos = fingerprint(asdict(settings), code_id()), usable_photos(store, dataset)
    latest = OBJECTS.latest(store.scan(OBJECTS).select(*OBJECTS.key, "image_id", "basis")).collect()
    photos = photos.join(latest.filter(basis=basis), ["photo_id", "image_id"], "anti")
    if photos.is_empty():
        return
    photos, done = photos.join(latest.select(OBJECTS.key), "photo_id", "left"), 0
    stages.progress("Recognising", 0, len(photos))

    def recognised(chunk: Chunk) -> pl.DataFrame:
        return chunk.photos.join(_hypotheses(chunk, settings).group_by("photo_id").agg(pl.all()), "photo_id", "left")

    chunks = stored_chunks(store, connect(store), dataset, settings, photos, "detected")
    for rows in in_threads(recognised, chunks, min(cpu_streams(), MOST_CHUNKS)):
        store.append(OBJECTS, rows.with_columns(pl.col("revision").fill_null(0) + 1, basis=pl.lit(basis)))
        stages.progress("Recognising", done := done + len(rows), len(photos))


def _hypotheses(chunk: Chunk, settings: FeatureSettings) -> pl.DataFrame:
    """photo_id, box_id, object and probability. A class goes by the bank's name for it, where there is one."""
    boxes, known = chunk.candidates, recognise(with_text(encoders_of(settings)), chunk.candidates)
    classes = [name if (place := class_object(name)) is None else bank()[place].name for name in boxes.class_names]
    names = pl.Series([*(item.name for item in bank()), *classes])
    objects = np.column_stack([known.objects, len(bank()) + boxes.classes])
    probabilities = np.column_stack([known.probabilities, known.class_probability])
    listed = np.nonzero(probabilities >= LEAST_PROBABILITY)
    rows = chunk.boxes.select("photo_id", "box_id")[listed[0]]
    rows = rows.with_columns(object=names.gather(objects[listed]), probability=probabilities[listed].round(3))
    return rows.group_by("photo_id", "box_id", "object", maintain_order=True).max()

"""More like this: the boxes of a dataset that look most like one box. It changes no table."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ..domain.boxes import COORDINATES, iou
from ..domain.errors import AffordexError, UsageError
from ..features.encoders.dinov2 import Dinov2
from ..features.images.photos import Photo
from ..features.language.bank import bank
from ..models.overlaps import SAME_OBJECT, suppressed
from ..models.zero_shot import ZeroShot
from ..queries.connection import connect, fetch
from ..queries.metadata import Filter, required_photos
from ..storage.paths import located
from ..store.catalogue import Dataset, EncoderSetting, FeatureSettings, listed
from ..store.schemas import PHOTOS
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.settings import encoders_of
from .retrieval.candidates import Chunk
from .retrieval.index import Index, current_index
from .retrieval.photo import Example, embed_box, searched_dataset
from .retrieval.ranking import Match, Wanted
from .retrieval.vectors import encoder_of
from .stages import PLAIN, Stages

BOXES_A_MATCH, SPARE_BOXES = 15, 1500
"""How many of the nearest hypervectors are ranked by their vectors."""
NAMED_FROM = 0.1
"""A box that is less likely than this to be any object gets no name."""


@dataclass(frozen=True)
class Similar:
    matches: list[Match]
    """Best first, with one box for each object. A score is a cosine."""
    photos: int
    """How many were searched."""
    encoder: str
    depth: bool
    """The photos are depth maps."""


@reports_damage
def similar(
    photo: str | Path | Photo,
    box: int | Sequence[float] | None = None,
    *,
    store: Location = None,
    dataset: str | None = None,
    encoder: str | None = None,
    where: Filter | None = None,
    top: int = 10,
    stages: Stages = PLAIN,
) -> Similar:
    """Searches `dataset` for what a box shows. By default, that is a stored photo's own, else as for `find`.

    `photo` is any file, or a stored photo's `photo_id` or file name. `box` is x, y, w, h, or a stored `box_id`.
    Without one, it is the whole photo.
    """
    source, top = Store.open(store), Wanted(top).top
    datasets = listed(source, Dataset)
    name = dataset or searched_dataset(datasets)
    stored = None if isinstance(photo, Photo) else _stored_photo(source, str(photo), name)
    name = dataset or (stored["dataset"] if stored else name)
    settings = datasets[name].features
    chosen = encoder_of(settings, encoder) if encoder else _default_encoder(settings)
    allowed = required_photos(source, [name], where)
    if not isinstance(box, int | np.integer):
        example = embed_box(stored["path"] if stored else photo, box, settings, chosen)
        index = current_index(source, name, settings, stages).among(allowed)
    elif stored:
        index = current_index(source, name, settings, stages).among(allowed)
        example = _stored_box(index, stored, int(box), chosen)
    else:
        raise UsageError("Only a stored photo has boxes with ids. Give the box as x, y, w, h.")
    return Similar(_nearest(index, chosen, example, top), int(index.live.sum()), chosen.name, settings.depth)


def _default_encoder(settings: FeatureSettings) -> EncoderSetting:
    """DINOv2 tells objects apart best. Regions come next, since a crop shows the neighbours too."""
    return min(settings.encoders, key=lambda encoder: (encoder.id != Dinov2.id, encoder.crops))


def _stored_photo(store: Store, given: str, dataset: str) -> dict[str, str] | None:
    """The photo at that path, else with that id or file name, in `dataset` if it is there. None for another file."""
    rows, path = _usable(store, store.stamp(PHOTOS)), located(given).expanduser()
    if path.exists():
        rows = rows.filter(pl.col("path").is_in([str(path.resolve()), str(path.parent.resolve() / path.name)]))
    elif not len(rows := rows.filter((pl.col("photo_id") == given) | (pl.col("file_name") == given))):
        raise AffordexError(f"There is no file {given}, and no stored photo has that id or file name.")
    rows = own if len(own := rows.filter(dataset=dataset)) else rows.sort("dataset")
    if not path.exists() and len(paths := rows["path"].unique().sort()) > 1:
        raise AffordexError(f"{given} may be {paths[0]} or {paths[1]}. Give its path.")
    return rows.row(0, named=True) if len(rows) else None


@functools.lru_cache(4)
def _usable(store: Store, stamp: object) -> pl.DataFrame:
    rows = PHOTOS.latest(store.scan(PHOTOS)).filter(pl.col("image_id").is_not_null(), pl.col("message").is_null())
    return rows.select("dataset", "photo_id", "image_id", "file_name", "path").collect()


def _stored_box(index: Index, photo: dict[str, str], box_id: int, encoder: EncoderSetting) -> Example:
    """From the index, else from the tables, else from the photo's file."""
    rows = index.boxes.rows_of(np.flatnonzero(index.photos["image_id"] == photo["image_id"]))
    if len(rows := rows[index.box_ids[rows] == box_id]):
        found = index.chunk(rows).candidates
        if found.embeddings[encoder.id].present[0]:
            return Example(photo["image_id"], found.boxes[0], found.embeddings[encoder.id].vectors[0])
    found = fetch(connect(index.store), "retrieval/box", photo=photo["photo_id"], box=box_id, encoder=encoder.id)
    if found.is_empty():
        raise AffordexError(f"{photo['path']} has no box with the id {box_id}. The view `boxes` lists them.")
    box = found.select(COORDINATES).to_numpy()[0]
    if (vector := found["vector"][0]) is not None:
        return Example(photo["image_id"], box, vector.to_numpy())
    example = embed_box(photo["path"], box.tolist(), index.settings, encoder)
    if example.image_id != photo["image_id"]:
        raise AffordexError(f"{photo['path']} has changed since it was built. Build it again.")
    return example


def _nearest(index: Index, encoder: EncoderSetting, example: Example, top: int) -> list[Match]:
    apart = index.each(encoder, lambda _, vectors: vectors.distances(example.vector[None]))
    if not len(rows := index.best(-apart, BOXES_A_MATCH * top + SPARE_BOXES)):
        return []
    chunk = index.chunk(rows)
    boxes = chunk.candidates
    cosines = boxes.embeddings[encoder.id].vectors @ example.vector
    itself = (boxes.images == example.image_id)[boxes.photo] & (iou(boxes.boxes, example.box) > SAME_OBJECT)
    listed = np.flatnonzero(~itself & ~suppressed(boxes, cosines))
    best = listed[np.argsort(-cosines[listed], kind="stable")[:top]]
    names = _names(chunk, index.settings, best)
    return [
        Match(*place, min(float(cosines[row]), 1.0), f"looks like {name}" if name else "", name)
        for row, place, name in zip(best, chunk.places(best), names, strict=True)
    ]


def _names(chunk: Chunk, settings: FeatureSettings, rows: np.ndarray) -> list[str | None]:
    """What each box most likely shows."""
    boxes = chunk.candidates
    known = ZeroShot(encoders_of(settings)).recognition(boxes)[rows]
    names = [*(item.name for item in bank()), *boxes.class_names, None]
    objects = np.column_stack([known.objects, len(bank()) + boxes.classes[rows], np.full(len(rows), -1)])
    likeliest = np.column_stack([known.probabilities, known.class_probability, np.full(len(rows), NAMED_FROM)])
    return [names[place] for place in objects[np.arange(len(rows)), likeliest.argmax(1)]]

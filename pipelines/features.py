"""Stored features as frames and matrices, for a model of one's own, and new texts and photos in the same space."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from ..domain.boxes import COORDINATES, iou
from ..domain.errors import AffordexError, UsageError, unknown
from ..domain.tasks import task_name
from ..features.detectors.base import KEPT_BOXES
from ..features.images.photos import Photo
from ..features.runtime.threads import in_threads
from ..models.overlaps import SAME_OBJECT
from ..queries.connection import connect, fetch
from ..queries.metadata import Filter, required_photos
from ..store.catalogue import Dataset, FeatureSettings, listed
from ..store.tables import Location, Store
from .damage import reading, reports_damage
from .ingest.settings import choose_settings, encoders_of
from .retrieval.photo import embed_box, searched_dataset
from .retrieval.vectors import encoder_of, homes, matrix_of, rows_at

Source = Literal["detected", "true"]
IMPORTED_BY = os.getpid()
FILES_AT_ONCE, ROWS_AT_ONCE = 3, 1024
"""Files are read ahead while their rows go into the matrix, in slices that fit the processor's cache."""


class Features(NamedTuple):
    boxes: pl.DataFrame
    """photo_id, box_id, file_name, x, y, w, h, class, confidence, rank, and `labels` if asked."""
    vectors: np.ndarray
    """N x D unit vectors in float32, one for each row of `boxes`."""


@dataclass(frozen=True, eq=False)
class Batches:
    """Each pass reads the vectors anew, a file at a time. The workers of a torch `DataLoader` share the files."""

    store: Store
    boxes: pl.DataFrame
    """The rows of all the batches."""
    homes: list[pl.DataFrame]
    size: int = 1024
    shuffle: bool = False

    def __iter__(self) -> Iterator[Features]:
        if os.getpid() != IMPORTED_BY:
            raise UsageError('A forked process cannot read a store. Give DataLoader multiprocessing_context="spawn".')
        worker = (torch := sys.modules.get("torch.utils.data")) and torch.get_worker_info()
        files = self.homes[worker.id :: worker.num_workers] if worker else self.homes
        order = np.random.permutation if self.shuffle else np.arange
        rows, vectors = np.zeros(0, np.uint32), None
        for left, file in zip(reversed(range(len(files))), order(len(files)), strict=True):
            with reading(self.store.root):
                found = rows_at(self.store, files[file], ["vector"])
            mixed = order(len(found))
            rows, more = np.append(rows, found["row"].to_numpy()[mixed]), matrix_of(found["vector"])[mixed]
            vectors = more if vectors is None else np.concatenate([vectors, more])
            while len(rows) >= (self.size if left else 1):
                yield Features(self.boxes[rows[: self.size]], vectors[: self.size].copy())
                rows, vectors = rows[self.size :], vectors[self.size :]


@reports_damage
def load_features(
    encoder: str,
    *,
    store: Location = None,
    dataset: str | None = None,
    boxes: Source = "detected",
    labels: bool | Sequence[str] = False,
    where: Filter | None = None,
) -> Features:
    """The boxes of a dataset that `encoder` embedded, by file name and rank, with their vectors.

    `labels`, True or some tasks, adds a struct column with a Boolean for each task: the box is a preferred one, at IoU
    0.5 for a detected box. It is null where the photo was not judged for the task, or the box lies in a crowd.
    """
    every, vectors = _chosen(encoder, store, dataset, boxes, labels, where), np.zeros((0, 0), np.float32)
    for found in in_threads(lambda file: rows_at(every.store, file, ["vector"]), every.homes, FILES_AT_ONCE):
        for part in found.iter_slices(ROWS_AT_ONCE):
            matrix = matrix_of(part["vector"])
            vectors = vectors if len(vectors) else np.empty((len(every.boxes), matrix.shape[1]), np.float32)
            vectors[part["row"].to_numpy()] = matrix
    return Features(every.boxes, vectors)


@reports_damage
def stream_features(
    encoder: str,
    *,
    store: Location = None,
    dataset: str | None = None,
    boxes: Source = "detected",
    labels: bool | Sequence[str] = False,
    where: Filter | None = None,
    batch_size: int = 1024,
    shuffle: bool = False,
) -> Batches:
    """As `load_features`, in batches. `shuffle` mixes the files, and each file's boxes, by NumPy's global seed."""
    if batch_size < 1:
        raise UsageError("batch_size= is 1 or more.")
    if torch := sys.modules.get("torch.utils.data"):
        torch.IterableDataset.register(Batches)
    return replace(_chosen(encoder, store, dataset, boxes, labels, where), size=batch_size, shuffle=shuffle)


def embed_texts(
    encoder: str, texts: str | Sequence[str], *, store: Location = None, dataset: str | None = None
) -> np.ndarray:
    """T x D unit vectors of the texts as they are. Without a store, `encoder` is one of the defaults."""
    settings, texts = _settings(store, dataset), [texts] if isinstance(texts, str) else list(texts)
    if not texts:
        raise UsageError("Give one or more texts.")
    [model] = encoders_of(replace(settings, encoders=(encoder_of(settings, encoder),)))
    return model.embed_texts(texts)


def embed_photos(
    encoder: str,
    photos: str | Path | Photo | Sequence[str | Path | Photo],
    boxes: Sequence[Sequence[float]] | None = None,
    *,
    store: Location = None,
    dataset: str | None = None,
) -> np.ndarray:
    """N x D unit vectors, of the whole photos or of one box (x, y, w, h) in each, as a build would make them."""
    settings, photos = _settings(store, dataset), [photos] if isinstance(photos, str | Path | Photo) else list(photos)
    if not photos or (boxes is not None and len(boxes) != len(photos)):
        raise UsageError("Give one or more photos, and one box for each or none.")
    chosen, each = encoder_of(settings, encoder), [None] * len(photos) if boxes is None else boxes
    return np.stack([embed_box(*pair, settings, chosen).vector for pair in zip(photos, each, strict=True)])


def _settings(store: Location, dataset: str | None) -> FeatureSettings:
    datasets = listed(Store.open(store) if store else Store.at(), Dataset)
    return (
        datasets[dataset or searched_dataset(datasets)].features if dataset or datasets.entries else choose_settings()
    )


def _chosen(
    encoder: str,
    location: Location,
    dataset: str | None,
    source: Source,
    labels: bool | Sequence[str],
    where: Filter | None,
) -> Batches:
    if source not in ("detected", "true"):
        raise UsageError("--boxes is detected or true.")
    datasets = listed(store := Store.open(location), Dataset)
    name = dataset or searched_dataset(datasets)
    chosen, allowed = encoder_of(datasets[name].features, encoder), required_photos(store, [name], where)
    connection = connect(store)
    boxes = fetch(connection, "retrieval/boxes", dataset=name, source=source, most=chosen.boxes or KEPT_BOXES)
    boxes = boxes if allowed is None else boxes.filter(pl.col("photo_id").is_in(list(allowed)))
    found = homes(store, chosen.id, boxes)
    if found.is_empty():
        raise AffordexError(f"The dataset {name!r} has no {source} box that {encoder} has embedded. Build its photos.")
    # A build that is under way has not reached every box.
    boxes = boxes[found["row"]].drop("image_id")
    if labels:
        given, pairs = (fetch(connection, query, dataset=name) for query in ("retrieval/labels", "scoring/pairs"))
        boxes = boxes.with_columns(labels=_labels(boxes, source, given, pairs, labels))
    return Batches(store, boxes, found.with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32)).partition_by("file"))


def _labels(
    boxes: pl.DataFrame, source: Source, labels: pl.DataFrame, pairs: pl.DataFrame, asked: Literal[True] | Sequence[str]
) -> pl.Series:
    judged = dict(pairs.group_by("task").agg("photo_id").sort("task").iter_rows())
    tasks = list(judged) if asked is True else [*map(task_name, [asked] if isinstance(asked, str) else asked)]
    if not judged:
        raise AffordexError("The dataset has no labels. Build it with --labels.")
    for task in (task for task in tasks if task not in judged):
        raise unknown("labelled task", task, judged)
    near = boxes.select("photo_id", "box_id", *COORDINATES).with_row_index("row")
    near = near.join(labels.filter(pl.col("task").is_in(tasks)), "photo_id")
    crowd, theirs = near["iscrowd"].to_numpy(), near.select(f"{side}_right" for side in COORDINATES).to_numpy()
    fits = pl.Series(iou(near.select(COORDINATES).to_numpy(), theirs, crowd) >= SAME_OBJECT)
    # A labelled box has its own label, whatever it overlaps.
    near = near.filter(fits if source == "detected" else pl.col("box_id") == pl.col("box_id_right"))
    columns = []
    for task in dict.fromkeys(tasks):
        column = pl.select(pl.when(boxes["photo_id"].is_in(judged[task])).then(False)).to_series().alias(task)
        crowds, objects = (near.filter(task=task, iscrowd=flag)["row"].unique().sort() for flag in (True, False))
        columns.append(column.scatter(crowds, None).scatter(objects, True))
    return pl.DataFrame(columns).to_struct()

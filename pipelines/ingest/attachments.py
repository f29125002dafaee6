"""What users have attached to a dataset's entries: labels, marks and enrolments. Each is read when first needed."""

from functools import cached_property

import polars as pl

from ...domain.boxes import COORDINATES
from ...store.catalogue import Dataset, listed
from ...store.forgetting import among, values
from ...store.marks import latest_marks
from ...store.schemas import ENROLMENTS, JUDGED, LABELS, METADATA, PHOTOS
from ...store.tables import Store
from .photo_rows import PhotoRow

Digests = frozenset[int]
"""Hashes of rows, for comparing them within one process."""


class Attachments:
    def __init__(self, store: Store, dataset: str) -> None:
        self.store, self.dataset = store, dataset

    def held(self, entry: PhotoRow) -> bool:
        """Something is attached to the entry, so it must never come to mean another picture."""
        return entry.labelled or entry.photo_id in self._marks or entry.photo_id in self._enrolled

    def boxes(self, photo_id: str) -> Digests:
        return self._boxes.get(photo_id, frozenset())

    def annotations(self, photo_id: str) -> Digests:
        """The entry's judged tasks, labels, marks and metadata."""
        return self.boxes(photo_id).union(
            *(kind.get(photo_id, ()) for kind in (self._judged, self._marks, self._cells))
        )

    @cached_property
    def _label_set(self) -> str:
        kept = listed(self.store, Dataset).get(self.dataset)
        return (kept and kept.label_set) or ""

    @cached_property
    def _boxes(self) -> dict[str, Digests]:
        return box_digests(self.store.scan(LABELS).filter(label_set=self._label_set).collect(), "photo_id")

    @cached_property
    def _judged(self) -> dict[str, Digests]:
        judged = self.store.scan(JUDGED).filter(label_set=self._label_set).explode("tasks")
        return _digests(judged.collect(), "photo_id", ["tasks"])

    @cached_property
    def _marks(self) -> dict[str, Digests]:
        marks = latest_marks(self.store, dataset=self.dataset).drop_nulls("verdict")
        return _digests(marks, "photo_id", ["task", "box_id", "verdict"])

    @cached_property
    def _cells(self) -> dict[str, Digests]:
        cells = METADATA.latest(self.store.scan(METADATA).filter(dataset=self.dataset)).drop_nulls("value")
        return _digests(cells.collect(), "photo_id", ["name", "value"])

    @cached_property
    def _enrolled(self) -> set[str]:
        images = values(self.store.scan(ENROLMENTS), "image_id")
        rows = self.store.scan(PHOTOS).filter(among(pl.col("image_id"), images), dataset=self.dataset)
        return values(rows, "photo_id") if images else set()


def box_digests(labels: pl.DataFrame, key: str) -> dict[str, Digests]:
    return _digests(labels, key, ["task", *COORDINATES, "preferred"])


def _digests(rows: pl.DataFrame, key: str, columns: list[str]) -> dict[str, Digests]:
    grouped = rows.select(key, digest=pl.struct(columns).hash()).group_by(key).agg("digest")
    return {name: frozenset(digests) for name, digests in grouped.iter_rows()}

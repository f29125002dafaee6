"""One part of the search index: some photos' boxes, what each was recognised as, and their vectors once needed."""

import contextlib
import json
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ...domain.boxes import WHOLE_PHOTO
from ...domain.files import atomic
from ...domain.ids import fingerprint
from ...models.candidates import Candidates, concatenated
from ...models.scorer import Findings
from ...models.zero_shot import ZeroShot
from ...models.zero_shot.recognition import Recognition
from ...models.zero_shot.shortlist import Postings, postings
from ...store.catalogue import EncoderSetting
from ...store.tables import Store
from .candidates import Chunk
from .vectors import Vectors

Arrays = TypeVar("Arrays", Recognition, Postings, Vectors, Findings)
BOX_ARRAYS = ("counts", "sizes", "boxes", "classes", "confidence")
UNREADABLE = (OSError, ValueError, EOFError, pl.exceptions.PolarsError)


@dataclass(frozen=True, eq=False)
class Segment:
    photos: pl.DataFrame
    """photo_id, image_id."""
    box_ids: np.ndarray
    candidates: Candidates
    """Without embeddings."""
    known: Recognition
    postings: Postings
    folder: Path | None = None
    copies: dict[str, Vectors] = field(default_factory=dict)
    """The vectors that have been copied so far, by the fingerprint of their encoder's id."""
    findings: dict[str, Findings] = field(default_factory=dict)
    """Those of the models that have surveyed it, by `findings_name`."""

    @staticmethod
    def of(chunk: Chunk, scorer: ZeroShot) -> "Segment":
        known = scorer.recognition(chunk.candidates)
        bare = replace(chunk.candidates, embeddings={}, whole_photos={})
        photos = chunk.photos.select("photo_id", "image_id")
        return Segment(photos, chunk.boxes["box_id"].to_numpy(), bare, known, postings(bare, known))

    @staticmethod
    def joined(parts: Sequence["Segment"]) -> "Segment":
        candidates = concatenated([part.candidates for part in parts])
        known = Recognition.joined([part.known for part in parts])
        box_ids = np.concatenate([part.box_ids for part in parts])
        return Segment(
            pl.concat([part.photos for part in parts]), box_ids, candidates, known, postings(candidates, known)
        )

    def take(self, places: np.ndarray) -> "Segment":
        rows, candidates = self.candidates.rows_of(places), self.candidates.take(places)
        known, with_wholes = self.known[rows], np.append(rows, len(self.box_ids) + places)
        copies = {name: vectors.take(with_wholes) for name, vectors in self.copies.items()}
        listed, findings = postings(candidates, known), {name: found[rows] for name, found in self.findings.items()}
        return Segment(self.photos[places], self.box_ids[rows], candidates, known, listed, None, copies, findings)

    @staticmethod
    def load(folder: Path) -> "Segment":
        counts, sizes, boxes, classes, confidence = (_mapped(folder, name) for name in BOX_ARRAYS)
        names = tuple(json.loads((folder / "classes.json").read_text()))
        return Segment(
            pl.read_parquet(folder / "photos.parquet", glob=False, hive_partitioning=False),
            _mapped(folder, "box_ids"),
            Candidates(counts, sizes, boxes, classes, names, confidence),
            _loaded(folder, Recognition),
            _loaded(folder, Postings),
            folder,
            {file.parent.name: _loaded(file.parent, Vectors) for file in folder.glob("*/places.npy")},
            {file.parent.name: _loaded(file.parent, Findings) for file in folder.glob("*/columns.npy")},
        )

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self.candidates, name) for name in BOX_ARRAYS}
        _save(folder, {**arrays, "box_ids": self.box_ids, **vars(self.known), **vars(self.postings)})
        (folder / "classes.json").write_text(json.dumps(self.candidates.class_names))
        self.photos.write_parquet(folder / "photos.parquet")
        for name, part in (self.copies | self.findings).items():
            _save(folder / name, vars(part))

    def keep_findings(self, name: str, found: Findings, model_keys: Collection[str]) -> Findings:
        """Those of other models than these make way."""
        current = tuple(map(fingerprint, model_keys))
        for outdated in [each for each in list(self.findings) if not each.startswith(current)]:
            self.findings.pop(outdated, None)
            if self.folder:
                shutil.rmtree(self.folder / outdated, ignore_errors=True)
        self.findings[name] = found = self._kept(name, found, list(self.copies.values()))
        return found

    def has_vectors(self, encoder: EncoderSetting) -> bool:
        return fingerprint(encoder.id) in self.copies

    def vectors(self, store: Store, encoder: EncoderSetting) -> Vectors:
        """Of the boxes, then of the whole photos. They are copied from the store's table on first use."""
        if (name := fingerprint(encoder.id)) not in self.copies:
            self.copies[name] = self._saved_vectors(store, encoder)
        return self.copies[name]

    def _saved_vectors(self, store: Store, encoder: EncoderSetting) -> Vectors:
        folder = self.folder and self.folder / fingerprint(encoder.id)
        with contextlib.suppress(*UNREADABLE):
            if folder:
                return _loaded(folder, Vectors)
        boxes, photos = self.candidates, self.photos.select("image_id")
        within = np.arange(len(boxes)) - boxes.starts[boxes.photo] < (encoder.boxes or len(boxes))
        keys = photos[boxes.photo].with_columns(box_id=self.box_ids, embedded=within)
        whole = photos.with_columns(box_id=pl.lit(WHOLE_PHOTO, pl.Int64), embedded=encoder.crops)
        vectors = Vectors.read(store, encoder.id, pl.concat([keys, whole]))
        return self._kept(fingerprint(encoder.id), vectors, [vectors])

    def _kept(self, name: str, arrays: Arrays, sources: Sequence[Vectors]) -> Arrays:
        """The arrays as mapped from the segment's folder, if they can be saved there."""
        # A segment that was removed meanwhile may hold a forgotten photo, and rows that are lost may be built again.
        with contextlib.suppress(*UNREADABLE):
            if self.folder and self.folder.is_dir() and all(vectors.scale.all() for vectors in sources):
                with atomic(self.folder / name) as draft:
                    _save(draft, vars(arrays))
                return _loaded(self.folder / name, type(arrays))
        return arrays


def findings_name(model_key: str, survey: str) -> str:
    return f"{fingerprint(model_key)}-{fingerprint(survey)}"


def _save(folder: Path, arrays: dict[str, Any]) -> None:
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def _loaded(folder: Path, kind: type[Arrays]) -> Arrays:
    return kind(*(_mapped(folder, each.name) for each in fields(kind)))


def _mapped(folder: Path, name: str) -> np.ndarray:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

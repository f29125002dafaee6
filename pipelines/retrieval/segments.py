"""One part of the search index: some photos' boxes, and what each was recognised as."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...domain.boxes import COORDINATES
from ...models.candidates import Candidates, concatenated
from ...models.zero_shot import ZeroShot
from ...models.zero_shot.recognition import Recognition
from ...models.zero_shot.shortlist import Postings, postings
from .candidates import Chunk

BOX_ARRAYS = ("counts", "sizes", "boxes", "classes", "confidence")


@dataclass(frozen=True, eq=False)
class Segment:
    photos: pl.DataFrame
    """photo_id, image_id."""
    box_ids: np.ndarray
    candidates: Candidates
    """Without embeddings."""
    known: Recognition
    postings: Postings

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

    @staticmethod
    def load(folder: Path) -> "Segment":
        arrays = {file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("*.npy")}
        counts, sizes, boxes, classes, confidence = (arrays[name] for name in BOX_ARRAYS)
        names = tuple(json.loads((folder / "classes.json").read_text()))
        return Segment(
            pl.read_parquet(folder / "photos.parquet", glob=False, hive_partitioning=False),
            arrays["box_ids"],
            Candidates(counts, sizes, boxes, classes, names, confidence),
            Recognition(arrays["objects"], arrays["probabilities"], arrays["class_probability"]),
            Postings(arrays["starts"], arrays["rows"], arrays["values"]),
        )

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self.candidates, name) for name in BOX_ARRAYS}
        for name, array in {**arrays, "box_ids": self.box_ids, **vars(self.known), **vars(self.postings)}.items():
            if array is not None:
                np.save(folder / f"{name}.npy", array)
        (folder / "classes.json").write_text(json.dumps(self.candidates.class_names))
        self.photos.write_parquet(folder / "photos.parquet")

    def chunk(self, places: np.ndarray, photos: pl.DataFrame, scorer: ZeroShot) -> Chunk:
        """The photos at some places, ready for `scorer`. `photos` has a row for each of the segment's."""
        rows, candidates = self.candidates.rows_of(places), self.candidates.take(places)
        scorer.recognition(candidates, self.known[rows])
        boxes = pl.DataFrame({"box_id": self.box_ids[rows], **dict(zip(COORDINATES, candidates.boxes.T, strict=True))})
        return Chunk(photos[places], boxes, candidates)

"""Looks at a photo that is being enrolled."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...domain.tasks import TaskEntry
from ...features.encoders import Embeddings
from ...features.images.photos import Photo
from ...models.candidates import Candidates
from ...models.training import Examples
from ...store.catalogue import FeatureSettings
from ..ingest.settings import encoders_of
from ..retrieval.candidates import fresh_chunk
from ..retrieval.ranking import Match
from .rows import PHOTO, Enrolments, enrolment_rows


@dataclass(frozen=True)
class SupportPhoto:
    """All that enrolment needs of one photo, so that its pixels can go."""

    photo: pl.DataFrame
    seen: Candidates
    drawn: Candidates

    def taking(self, box: int) -> "SupportPhoto":
        """With one of the detector's boxes as the drawn one."""
        one = self.seen.where(np.array([box]))
        return replace(self, drawn=_drawn(one, one.boxes, dict(one.embeddings)))

    def rows(self, features: FeatureSettings, tool: str) -> Enrolments:
        entry, images = TaskEntry(tool, (), (), (), "user"), self.photo["image_id"].to_numpy()
        # Nobody said that the drawn boxes are all of the tool's, so the photo is not judged.
        judged, preferred = np.zeros((1, 1), bool), np.ones((1, len(self.drawn)), bool)
        return enrolment_rows(
            features, self.photo, Examples((entry,), judged, self.drawn, preferred, self.seen, images)
        )

    def matches(self, tool: str) -> list[Match]:
        return [
            Match(self.photo["path"][0] or "", None, 0, x, y, w, h, 1.0, tool)
            for x, y, w, h in self.drawn.boxes.tolist()
        ]


def support_photo(photo: Photo, path: Path | None, boxes: np.ndarray | None, settings: FeatureSettings) -> SupportPhoto:
    seen = fresh_chunk(photo, settings).candidates
    row = (photo.image_id, path and path.name, path and str(path), *photo.size)
    described = pl.DataFrame([row], schema=PHOTO, orient="row")
    if boxes is None:
        return SupportPhoto(described, seen, seen)
    embedded = {encoder.id: encoder.embed([photo], [boxes], settings.exact) for encoder in encoders_of(settings)}
    return SupportPhoto(described, seen, _drawn(seen, boxes, embedded))


def _drawn(seen: Candidates, boxes: np.ndarray, embedded: dict[str, Embeddings]) -> Candidates:
    classes, confidence = np.zeros(len(boxes), np.intp), np.ones(len(boxes), np.float32)
    return Candidates(np.array([len(boxes)]), seen.sizes, boxes, classes, ("",), confidence, False, embedded)

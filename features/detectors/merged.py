"""Several detectors as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import suppress
from ..images.photos import Photo
from .base import KEPT_BOXES, Detections, Detector

PLUS = "+"
ID_SEPARATOR = " + "
TWINS = 0.75
"""Of two boxes with this IoU, the less confident one goes."""


@dataclass(frozen=True)
class Merged:
    parts: tuple[Detector, ...]
    min_confidence: float = 0.0
    """Each part has applied its own already."""

    @property
    def name(self) -> str:
        return PLUS.join(part.name for part in self.parts)

    @property
    def id(self) -> str:
        return ID_SEPARATOR.join(part.id for part in self.parts)

    def load(self, exact: bool) -> str:
        return PLUS.join(dict.fromkeys(part.load(exact) for part in self.parts))

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        found = zip(*(part.detect(photos, exact) for part in self.parts), strict=True)
        return [merge(each, [part.min_confidence for part in self.parts]) for each in found]


def merge(found: Sequence[Detections], min_confidences: Sequence[float]) -> Detections:
    """One photo's boxes without twins. Detectors' confidences do not compare, so they take turns in the ranking."""
    boxes = np.concatenate([np.reshape(each.boxes, (-1, 4)) for each in found])
    confidence = np.concatenate([each.confidence for each in found])
    classes = [name for each in found for name in each.classes]
    source = np.repeat(np.arange(len(found)), [len(each.confidence) for each in found])
    kept = np.flatnonzero(confidence >= np.array(min_confidences)[source])
    kept = kept[suppress(boxes[kept], confidence[kept], TWINS, len(kept))]
    turn = np.cumsum(source[kept, None] == np.arange(len(found)), axis=0)[np.arange(len(kept)), source[kept]]
    kept = kept[np.argsort(turn, kind="stable")[:KEPT_BOXES]]
    return Detections(boxes[kept], confidence[kept], [classes[index] for index in kept], ranked=True)

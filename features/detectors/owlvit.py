"""OWL-ViT as a proposer of any object, without classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...domain.boxes import suppress
from ..photos import Photo
from ..regions import VISION, WEIGHTS, regions
from ..runtime import image_runner
from .base import KEPT_BOXES, Detections

OVERLAP = 0.6
TILED = "+tiles"


@dataclass(frozen=True)
class OwlVit:
    name: str = "owlvit"
    id: str = WEIGHTS
    min_confidence: float = 0.001

    def load(self, exact: bool) -> str:
        return image_runner(VISION, exact).variant

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        found = []
        for photo in photos:
            seen = regions(photo, exact)
            kept = suppress(seen.boxes, seen.confidence, OVERLAP, KEPT_BOXES)
            found.append(Detections(seen.boxes[kept], seen.confidence[kept], [None] * len(kept)))
        return found

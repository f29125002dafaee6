"""OWL-ViT as a proposer of any object, without classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...domain.boxes import suppress
from ..images.photos import Photo
from ..regions import VISION, WEIGHTS, Regions, regions, tile_regions, tiles
from ..runtime.runners import image_runner
from .base import KEPT_BOXES, Detections

# Tools in a pile have boxes that overlap a lot, so only near twins are suppressed.
OVERLAP = 0.75
TILED = "+tiles"


@dataclass(frozen=True)
class OwlVit:
    name: str = "owlvit"
    id: str = f"{WEIGHTS}@{OVERLAP}"
    min_confidence: float = 0.001

    def load(self, exact: bool) -> str:
        return image_runner(VISION, exact).variant

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        found = []
        for photo, whole in zip(photos, regions(photos, exact), strict=True):
            seen = self._regions(photo, whole, exact)
            kept = suppress(seen.boxes, seen.confidence, OVERLAP, KEPT_BOXES)
            found.append(Detections(seen.boxes[kept], seen.confidence[kept], [None] * len(kept)))
        return found

    def _regions(self, photo: Photo, whole: Regions, exact: bool) -> Regions:
        return whole


@dataclass(frozen=True)
class TiledOwlVit(OwlVit):
    """Looks at the whole photo and at overlapping tiles of it, for objects that are small in a large photo."""

    name: str = "owlvit-tiled"
    id: str = OwlVit.id + TILED

    def _regions(self, photo: Photo, whole: Regions, exact: bool) -> Regions:
        return Regions.joined([whole, *(tile_regions(photo, tile, exact) for tile in tiles(*photo.size))])

"""OWL-ViT's own embeddings: a box takes the region that overlaps it best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ..images.photos import Photo
from ..regions import TEXT, VISION, WEIGHTS, Regions, has_run, regions, tile_regions, tiles
from ..runtime.runners import image_runner
from ..runtime.texts import embed_texts
from .base import Embeddings

SEEN, ALIKE, SAME = 0.5, 0.7, 0.999
LARGE = 1536


@dataclass(frozen=True)
class RegionEncoder:
    name: str = "regions"
    id: str = f"regions:{WEIGHTS}"
    crops: bool = False

    def load(self, exact: bool) -> str:
        return image_runner(VISION, exact).variant

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        seen = zip(photos, regions(photos, exact), boxes, strict=True)
        taken = Regions.joined([_best_regions(*one, exact) for one in seen])
        return Embeddings(taken.vectors, taken.scale, taken.shift)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return embed_texts(TEXT, texts)


def _best_regions(photo: Photo, whole: Regions, boxes: np.ndarray, exact: bool) -> Regions:
    """Tiles serve the boxes that came from them, and in a large photo those that are too small for the whole pass."""
    overlap = iou(boxes[:, None], whole.boxes[None])
    unseen = (overlap.max(1) < SEEN) & (max(photo.size) >= LARGE)
    centres = boxes[unseen, :2] + boxes[unseen, 2:] / 2
    parts, overlaps = [whole], [overlap]
    for tile in tiles(*photo.size):
        if has_run(photo, tile, exact) or ((centres >= tile[:2]) & (centres <= tile[2:])).all(1).any():
            parts.append(tile_regions(photo, tile, exact))
            overlap = iou(boxes[:, None], parts[-1].boxes[None])
            overlaps.append(overlap * (unseen[:, None] | (overlap > SAME)))
    every, overlap = Regions.joined(parts) if parts[1:] else whole, np.concatenate(overlaps, axis=1)
    # Many patches draw nearly the same box, and OWL-ViT is trained to recognise the object in only one of them.
    return every[(overlap + (overlap > ALIKE) * (1 + 10 * every.confidence) + (overlap > SAME) * 20).argmax(1)]

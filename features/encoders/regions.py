"""OWL-ViT's own embeddings: a box takes the region that overlaps it best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ..photos import Photo
from ..regions import TEXT, VISION, WEIGHTS, regions
from ..runtime import image_runner
from ..texts import embed_texts
from .base import Embeddings


@dataclass(frozen=True)
class RegionEncoder:
    name: str = "regions"
    id: str = f"regions:{WEIGHTS}"
    crops: bool = False

    def load(self, exact: bool) -> str:
        return image_runner(VISION, exact).variant

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        parts = []
        for photo, its_boxes in zip(photos, boxes, strict=True):
            seen = regions(photo, exact)
            best = iou(its_boxes[:, None], seen.boxes[None]).argmax(1)
            parts.append((seen.vectors[best], seen.scale[best], seen.shift[best]))
        return Embeddings(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return embed_texts(TEXT, texts)

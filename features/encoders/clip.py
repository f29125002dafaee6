"""An open_clip model, or SigLIP, on the crop around each box."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...domain.boxes import clip
from ..images.crops import square_around
from ..images.photos import Photo
from ..images.views import View
from ..runtime.network import Network
from ..runtime.runners import image_runner
from ..runtime.texts import embed_texts
from .base import Embeddings
from .clip_names import DEFAULT_CLIP
from .letterbox import letterboxed

MARGIN_PIXELS, MARGIN_SHARE = 8, 0.03


@dataclass(frozen=True)
class Clip:
    name: str
    id: str
    crops: bool = True

    def load(self, exact: bool) -> str:
        return image_runner(self._network("vision"), exact).variant

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        runner = image_runner(self._network("vision"), exact)
        [vectors] = runner.see(self._views(photos, boxes, runner.notes))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        scale = np.full(len(vectors), runner.notes["scale"], np.float32)
        return Embeddings(vectors, scale, np.full_like(scale, runner.notes.get("shift", 0)))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return embed_texts(self._network("text"), texts)

    def _network(self, tower: str) -> Network:
        return Network(f"clip:{tower}", self.name, self.id, int8=tower == "vision" and self.id == DEFAULT_CLIP)

    def _views(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], notes: dict) -> Iterator[View]:
        resample = Image.Resampling.BILINEAR if notes.get("bilinear") else Image.Resampling.BICUBIC
        return crop_views(photos, boxes, notes["side"], resample)


@dataclass(frozen=True)
class Siglip(Clip):
    """Five times as slow as the default CLIP, and far better at telling tools and other rare objects apart."""

    name: str = "siglip"
    id: str = "google/siglip-base-patch16-224"

    def _network(self, tower: str) -> Network:
        return Network(f"siglip:{tower}", self.id, self.id, int8=tower == "vision", int8_batch=1)

    def _views(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], notes: dict) -> Iterator[View]:
        """The square around a long tool would show the tools beside it. A small object needs some surroundings."""
        grown = []
        for photo, own in zip(photos, boxes, strict=True):
            margin = MARGIN_PIXELS + MARGIN_SHARE * own[:, 2:].max(1, keepdims=True)
            grown.append(clip(own + margin * [-1, -1, 2, 2], *photo.size))
        return letterboxed(photos, grown, notes["side"], (127, 127, 127))


def crop_views(
    photos: Sequence[Photo], boxes: Sequence[np.ndarray], side: int, resample: Image.Resampling
) -> Iterator[View]:
    """The squares around each photo's boxes in turn."""
    for photo, its_boxes in zip(photos, boxes, strict=True):
        width, height = photo.size
        for box in its_boxes:
            yield View(photo, square_around(box, width, height), (side, side), resample)

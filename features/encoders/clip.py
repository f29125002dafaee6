"""An open_clip model on the crop around each box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..crops import crop
from ..photos import Photo
from ..runtime import Network, image_runner
from ..texts import embed_texts
from .base import Embeddings

DEFAULT_CLIP = "ViT-B-32-quickgelu/openai"
BATCH = 32


@dataclass(frozen=True)
class Clip:
    name: str
    id: str
    crops: bool = True

    def load(self, exact: bool) -> str:
        return image_runner(self._network("vision"), exact).variant

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        runner = image_runner(self._network("vision"), exact)
        wanted = [(photo, box) for photo, its_boxes in zip(photos, boxes, strict=True) for box in its_boxes]
        batches = []
        for start in range(0, len(wanted), BATCH):
            pixels = np.stack([crop(photo, box, runner.notes["side"]) for photo, box in wanted[start : start + BATCH]])
            batches.append(runner.run(pixels)[0])
        vectors = np.concatenate(batches)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        scale = np.full(len(vectors), runner.notes["scale"], np.float32)
        return Embeddings(vectors, scale, np.zeros_like(scale))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return embed_texts(self._network("text"), texts)

    def _network(self, tower: str) -> Network:
        return Network(f"clip:{tower}", self.name, self.id, int8=tower == "vision" and self.id == DEFAULT_CLIP)

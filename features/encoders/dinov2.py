"""DINOv2 on each box alone. It tells one object from another, and has no text side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.errors import AffordexError
from ..images.photos import Photo
from ..runtime.network import Network
from ..runtime.runners import image_runner
from .base import Embeddings
from .letterbox import letterboxed

WEIGHTS = "facebook/dinov2-small"
NETWORK = Network("dinov2:vision", WEIGHTS, WEIGHTS, int8=True, int8_batch=2)
GREY = (124, 116, 104)
"""The mean colour of what it was trained on."""


@dataclass(frozen=True)
class Dinov2:
    name: str = "dinov2"
    id: str = WEIGHTS
    crops: bool = False

    def load(self, exact: bool) -> str:
        return image_runner(NETWORK, exact).variant

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        runner = image_runner(NETWORK, exact)
        [vectors] = runner.see(letterboxed(photos, boxes, runner.notes["side"], GREY))
        ones = np.ones(len(vectors), np.float32)
        return Embeddings(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), ones, 0 * ones)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        raise AffordexError("The encoder dinov2 has no text side.")

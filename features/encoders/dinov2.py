"""DINOv2 on each box alone. It tells one object from another, and has no text side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...domain.errors import AffordexError
from ..images.photos import Photo
from ..images.views import whole
from ..runtime.network import Network
from ..runtime.runners import image_runner
from .base import Embeddings

WEIGHTS = "facebook/dinov2-small"
NETWORK = Network("dinov2:vision", WEIGHTS, WEIGHTS, int8=True)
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
        squares = (
            _padded(photo, box, runner.notes["side"]) for photo, own in zip(photos, boxes, strict=True) for box in own
        )
        [vectors] = runner.see(whole(Photo("", square), square.size, Image.Resampling.BILINEAR) for square in squares)
        ones = np.ones(len(vectors), np.float32)
        return Embeddings(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), ones, 0 * ones)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        raise AffordexError("The encoder dinov2 has no text side.")


def _padded(photo: Photo, box: np.ndarray, side: int) -> Image.Image:
    """The box in the middle of a grey square, so that its neighbours do not show."""
    (left, top), size = box[:2].astype(int).tolist(), np.maximum(np.ceil(box[2:]), 1)
    width, height = np.maximum(np.round(size * side / size.max()), 1).astype(int).tolist()
    pixels = photo.cut((left, top, left + int(size[0]), top + int(size[1])), width, height, Image.Resampling.BICUBIC)
    square = Image.new("RGB", (side, side), GREY)
    square.paste(Image.fromarray(pixels), ((side - width) // 2, (side - height) // 2))
    return square

"""DETR: COCO's 80 classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...domain.boxes import from_centres
from ..photos import Photo
from ..runtime import Network, Runner, image_runner
from .base import Detections

WEIGHTS = "facebook/detr-resnet-50"
NETWORK = Network("detr:vision", WEIGHTS, WEIGHTS)


@dataclass(frozen=True)
class Detr:
    name: str = "detr"
    id: str = WEIGHTS
    min_confidence: float = 0.05

    def load(self, exact: bool) -> str:
        return image_runner(NETWORK, exact).variant

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        runner = image_runner(NETWORK, exact)
        return [_detect(runner, photo, exact) for photo in photos]


def _detect(runner: Runner, photo: Photo, exact: bool) -> Detections:
    if exact:
        from ..networks.hub import library_pixels

        pixels = library_pixels(WEIGHTS, photo.image)
    else:
        zoom = min(runner.notes["shortest_edge"] / min(photo.size), runner.notes["longest_edge"] / max(photo.size))
        width, height = (max(int(side * zoom + 1e-6), 32) for side in photo.size)
        pixels = photo.resized(width, height, Image.Resampling.BILINEAR)
    chances, centres = (output[0] for output in runner.run(pixels[None]))
    # The last class is "no object".
    best = chances[:, :-1].argmax(1)
    boxes = from_centres(centres) * np.tile(np.float32(photo.size), 2)
    return Detections(boxes, chances[:, :-1].max(1), [runner.notes["classes"][index] for index in best])

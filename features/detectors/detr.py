"""DETR: COCO's 80 classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...domain.boxes import from_centres
from ..images.photos import Photo
from ..images.views import View, whole
from ..runtime.network import Network, Runner
from ..runtime.runners import image_runner
from .base import Detections

WEIGHTS = "facebook/detr-resnet-50"
NETWORK = Network("detr:vision", WEIGHTS, WEIGHTS, int8_backbone=True)
# On a GPU, sides are rounded to the stride of the network, so that photos of nearly one shape share a batch.
STRIDE = 32


@dataclass(frozen=True)
class Detr:
    name: str = "detr"
    id: str = WEIGHTS
    min_confidence: float = 0.05

    def load(self, exact: bool) -> str:
        return image_runner(NETWORK, exact).variant

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        runner = image_runner(NETWORK, exact)
        if exact:
            from ..networks.hub import library_pixels

            outputs = (runner.run(library_pixels(WEIGHTS, photo.image)[None]) for photo in photos)
            return [_found(runner, photo, a[0], b[0]) for photo, (a, b) in zip(photos, outputs, strict=True)]
        views = sorted((_view(runner, photo) for photo in photos), key=lambda view: view.size)
        outputs = zip(views, *runner.see(views), strict=True) if views else ()
        found = {
            view.photo: _found(runner, view.photo, probabilities, centres) for view, probabilities, centres in outputs
        }
        return [found[photo] for photo in photos]


def _view(runner: Runner, photo: Photo) -> View:
    zoom = min(runner.notes["shortest_edge"] / min(photo.size), runner.notes["longest_edge"] / max(photo.size))
    step = STRIDE if runner.on_device else 1
    width, height = (max(round(int(side * zoom + 1e-6) / step) * step, STRIDE) for side in photo.size)
    return whole(photo, (width, height), Image.Resampling.BILINEAR)


def _found(runner: Runner, photo: Photo, probabilities: np.ndarray, centres: np.ndarray) -> Detections:
    # The last class is "no object".
    best = probabilities[:, :-1].argmax(1)
    boxes = from_centres(centres) * np.tile(np.array(photo.size, np.float32), 2)
    return Detections(boxes, probabilities[:, :-1].max(1), [runner.notes["classes"][index] for index in best])

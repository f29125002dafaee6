"""OWL-ViT's regions: the one pass behind the `owlvit` detector and the `regions` encoder."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..domain.boxes import clip, from_centres
from .photos import Photo
from .runtime import Network, image_runner

WEIGHTS = "google/owlvit-base-patch32"
VISION = Network("owlvit:vision", WEIGHTS, WEIGHTS)
TEXT = Network("owlvit:text", WEIGHTS, WEIGHTS)


@dataclass(frozen=True)
class Regions:
    """A box for each patch of the photo. Its logit for a text is `scale * (vector . text + shift)`."""

    boxes: np.ndarray
    confidence: np.ndarray
    vectors: np.ndarray
    scale: np.ndarray
    shift: np.ndarray


def regions(photo: Photo, exact: bool) -> Regions:
    key = f"{WEIGHTS} {exact}"
    if key not in photo.memo:
        runner = image_runner(VISION, exact)
        if exact:
            from .networks.hub import library_pixels

            pixels = library_pixels(WEIGHTS, photo.image)
        else:
            pixels = photo.resized(runner.notes["side"], runner.notes["side"], Image.Resampling.BICUBIC)
        centres, logit, vectors, scale, shift = (output[0] for output in runner.run(pixels[None]))
        boxes = clip(from_centres(centres) * np.tile(np.float32(photo.size), 2), *photo.size)
        photo.memo[key] = Regions(boxes, np.exp(-np.logaddexp(0, -logit)), vectors, scale, shift)
    return photo.memo[key]

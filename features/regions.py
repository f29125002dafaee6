"""OWL-ViT's regions: the one pass behind the `owlvit` detector and the `regions` encoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ..domain.boxes import clip, from_centres
from .images.files import large_photos
from .images.photos import Photo
from .images.views import whole
from .runtime.network import Network
from .runtime.runners import image_runner

WEIGHTS = "google/owlvit-base-patch32"
VISION = Network("owlvit:vision", WEIGHTS, WEIGHTS)
TEXT = Network("owlvit:text", WEIGHTS, WEIGHTS)
TILE_PIXELS = 768
MOST_TILES_ACROSS = 4
TILE_OVERLAP = 0.3
EDGE = 0.01
"""A box this near to a tile's edge, as a share of the tile, counts as cut by it."""

Tile = tuple[int, int, int, int]
"""Left, top, right, bottom."""


@dataclass(frozen=True)
class Regions:
    """A box for each patch of the photo. Its logit for a text is `scale * (vector . text + shift)`."""

    boxes: np.ndarray
    confidence: np.ndarray
    vectors: np.ndarray
    scale: np.ndarray
    shift: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Regions":
        return Regions(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Regions"]) -> "Regions":
        return Regions(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def regions(photos: Sequence[Photo], exact: bool) -> list[Regions]:
    key = _key(None, exact)
    if new := [photo for photo in photos if key not in photo.memo]:
        for photo, seen in zip(new, _run(new, exact), strict=True):
            photo.memo[key] = seen
    return [photo.memo[key] for photo in photos]


def tiles(width: int, height: int) -> list[Tile]:
    """Overlapping parts that cover a photo. The longer side is cut in two at least, and in more for a large photo."""
    most = min(max(round(max(width, height) / TILE_PIXELS), 2), MOST_TILES_ACROSS)
    spans = []
    for length in (width, height):
        count = math.ceil(most * length / max(width, height))
        side = math.ceil(length / (count - (count - 1) * TILE_OVERLAP))
        spans.append(
            [(start, start + side) for start in np.linspace(0, length - side, count).round().astype(int).tolist()]
        )
    return [(left, top, right, bottom) for top, bottom in spans[1] for left, right in spans[0]]


def tile_regions(photo: Photo, tile: Tile, exact: bool) -> Regions:
    """The regions of one tile, in the photo's pixels, less those that the tile's edges cut."""
    if (key := _key(tile, exact)) not in photo.memo:
        with large_photos():
            part = Photo(photo.image_id, photo.image.crop(tile))
        [seen] = _run([part], exact)
        near, far = np.array(tile, np.float32).reshape(2, 2)
        boxes, margin = seen.boxes + np.pad(near, (0, 2)), EDGE * (far - near)
        cut = (boxes[:, :2] < near + margin) & (near > 0)
        cut |= (boxes[:, :2] + boxes[:, 2:] > far - margin) & (far < photo.size)
        photo.memo[key] = replace(seen, boxes=boxes)[np.flatnonzero(~cut.any(1))]
    return photo.memo[key]


def has_run(photo: Photo, tile: Tile, exact: bool) -> bool:
    return _key(tile, exact) in photo.memo


def _key(tile: Tile | None, exact: bool) -> str:
    return f"{WEIGHTS} {exact} {tile}"


def _run(photos: Sequence[Photo], exact: bool) -> list[Regions]:
    runner = image_runner(VISION, exact)
    if exact:
        from .networks.hub import library_pixels

        rows = ([output[0] for output in runner.run(library_pixels(WEIGHTS, photo.image)[None])] for photo in photos)
    else:
        size = runner.notes["side"], runner.notes["side"]
        rows = zip(*runner.see(whole(photo, size, Image.Resampling.BICUBIC) for photo in photos), strict=True)
    found = []
    for photo, (centres, logit, vectors, scale, shift) in zip(photos, rows, strict=True):
        boxes = clip(from_centres(centres) * np.tile(np.array(photo.size, np.float32), 2), *photo.size)
        found.append(Regions(boxes, np.exp(-np.logaddexp(0, -logit)), vectors, scale, shift))
    return found

"""Turns a file or an array into upright 8-bit RGB pixels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...domain.ids import content_id
from .colours import decode_rgb
from .files import BadPhoto, id_of, large_photos, open_image, opened, size_upright

__all__ = ["BadPhoto", "Photo", "identify", "photo_from_array", "read_photo"]

# A picture with no longer side than this is quick enough to resize as it is.
SMALL_SIDE = 1000


@dataclass(frozen=True, eq=False)
class Photo:
    image_id: str
    image: Image.Image
    memo: dict[str, Any] = field(default_factory=dict)
    """Lets a detector and an encoder on the same network share one pass."""
    _halves: list[Image.Image] = field(default_factory=list, init=False, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright photo."""
        return self.image.size

    def resized(self, width: int, height: int, resample: Image.Resampling) -> np.ndarray:
        """The whole photo as height x width x 3 bytes."""
        return self.cut((0, 0, *self.size), width, height, resample)

    def cut(
        self, corners: tuple[int, int, int, int], width: int, height: int, resample: Image.Resampling
    ) -> np.ndarray:
        """A part as height x width x 3 bytes, black where it leaves the photo.

        It comes from the smallest halving of the photo that has those pixels, so a small part keeps all its detail.
        """
        left, top, right, bottom = corners
        image, step = self.image, 1
        for half in self.halves():
            if right - left < 2 * step * width or bottom - top < 2 * step * height:
                break
            image, step = half, 2 * step
        outer = (left // step, top // step, -(-right // step), -(-bottom // step))
        with large_photos():
            part = image if outer == (0, 0, *image.size) else image.crop(outer)
        x, y = outer[:2]
        inner = (left / step - x, top / step - y, right / step - x, bottom / step - y)
        return np.asarray(part.resize((width, height), resample, inner))

    def halves(self) -> list[Image.Image]:
        """The photo at half its size, a quarter, and so on. A small photo has none."""
        if not self._halves:
            levels = [self.image]
            while max(levels[-1].size) > SMALL_SIDE:
                levels.append(levels[-1].reduce(2))
            self._halves[:] = levels[1:]
        return self._halves


def photo_from_array(pixels: np.ndarray) -> Photo:
    """A photo from height x width x 3 bytes in RGB order."""
    return Photo(content_id(repr(pixels.shape).encode() + pixels.tobytes()), Image.fromarray(pixels))


def read_photo(path: Path) -> Photo:
    """Decodes the first or primary picture of a file."""
    with opened(path) as file:
        image = decode_rgb(file)
        # Hashed after decoding, so that a file that changes meanwhile does not pass for what it was.
        photo = Photo(id_of(file), image)
    # A build reads in a thread of its own, where this work keeps no model waiting.
    photo.halves()
    return photo


def identify(path: Path) -> tuple[str, int, int]:
    """A file's `image_id`, and its upright width and height, from the header."""
    with opened(path) as file:
        width, height = size_upright(open_image(file))
        return id_of(file), width, height

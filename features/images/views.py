"""Says which pixels a network is to see, and leaves it to the runtime to cut them on the CPU or on a GPU."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from .photos import Photo


class View(NamedTuple):
    """A part of a photo, resized."""

    photo: Photo
    corners: tuple[int, int, int, int]
    size: tuple[int, int]
    """Width and height."""
    resample: Image.Resampling
    inner: tuple[int, int] | None = None
    """For a letterbox: the part is resized to this, and centred on the colour `fill`."""
    fill: tuple[int, int, int] = (0, 0, 0)

    def pixels(self) -> np.ndarray:
        part = self.photo.cut(self.corners, *(self.inner or self.size), self.resample)
        if not self.inner:
            return part
        canvas = Image.new("RGB", self.size, self.fill)
        canvas.paste(Image.fromarray(part), ((self.size[0] - self.inner[0]) // 2, (self.size[1] - self.inner[1]) // 2))
        return np.asarray(canvas)


def whole(photo: Photo, size: tuple[int, int], resample: Image.Resampling) -> View:
    return View(photo, (0, 0, *photo.size), size, resample)


def batched(views: Iterable[View], most: Callable[[int], int]) -> Iterator[list[View]]:
    """Runs of views that are resized alike. `most` gives a run's greatest length for the pixels of one view."""
    for ((width, height), _), alike in itertools.groupby(views, lambda view: (view.size, view.resample)):
        while batch := list(itertools.islice(alike, most(width * height))):
            yield batch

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

    def pixels(self) -> np.ndarray:
        return self.photo.cut(self.corners, *self.size, self.resample)


def whole(photo: Photo, size: tuple[int, int], resample: Image.Resampling) -> View:
    return View(photo, (0, 0, *photo.size), size, resample)


def batched(views: Iterable[View], most: Callable[[int], int]) -> Iterator[list[View]]:
    """Runs of views that are resized alike. `most` gives a run's greatest length for the pixels of one view."""
    for ((width, height), _), alike in itertools.groupby(views, lambda view: (view.size, view.resample)):
        while batch := list(itertools.islice(alike, most(width * height))):
            yield batch

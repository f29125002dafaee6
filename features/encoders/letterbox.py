"""Shows an encoder each box alone, so that it does not describe the box's neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from ..images.photos import Photo
from ..images.views import View


def letterboxed(
    photos: Sequence[Photo], boxes: Sequence[np.ndarray], side: int, grey: tuple[int, int, int]
) -> Iterator[View]:
    """Each photo's boxes in turn, each in the middle of a grey square."""
    for photo, own in zip(photos, boxes, strict=True):
        near, sizes = own[:, :2].astype(int), np.maximum(np.ceil(own[:, 2:]), 1)
        inner = np.maximum(np.round(sizes * side / sizes.max(1, keepdims=True)), 1).astype(int)
        for corners, size in zip(np.hstack([near, near + sizes.astype(int)]).tolist(), inner.tolist(), strict=True):
            yield View(photo, tuple(corners), (side, side), Image.Resampling.BICUBIC, tuple(size), grey)

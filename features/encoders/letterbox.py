"""Shows an encoder each box alone, so that it does not describe the box's neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from ..images.photos import Photo
from ..images.views import View, whole


def letterboxed(
    photos: Sequence[Photo], boxes: Sequence[np.ndarray], side: int, grey: tuple[int, int, int]
) -> Iterator[View]:
    """Each photo's boxes in turn, each in the middle of a grey square."""
    for photo, own in zip(photos, boxes, strict=True):
        for box in own:
            (left, top), size = box[:2].astype(int).tolist(), np.maximum(np.ceil(box[2:]), 1)
            width, height = np.maximum(np.round(size * side / size.max()), 1).astype(int).tolist()
            corners = left, top, left + int(size[0]), top + int(size[1])
            pixels = Image.fromarray(photo.cut(corners, width, height, Image.Resampling.BICUBIC))
            square = Image.new("RGB", (side, side), grey)
            square.paste(pixels, ((side - width) // 2, (side - height) // 2))
            yield whole(Photo("", square), square.size, Image.Resampling.BILINEAR)

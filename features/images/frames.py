"""Turns a camera's array into a photo."""

from typing import Literal

import numpy as np

from ...domain.errors import AffordexError, unknown
from .depth import photo_from_depth
from .photos import BadPhoto, Photo, photo_from_array

Order = Literal["rgb", "bgr", "rgba", "bgra", "grey", "depth"]
"""What an array's last axis holds. OpenCV gives `bgr`."""
ORDERS = ("rgb", "bgr", "rgba", "bgra", "grey", "depth")


def photo_from_frame(pixels: np.ndarray, order: Order) -> Photo:
    """The photo has its own copy of the pixels, so the camera may reuse its buffer."""
    if (name := str(order).lower()) not in ORDERS:
        raise unknown("colour order", order, ORDERS)
    if not isinstance(pixels, np.ndarray):
        raise AffordexError(f"A frame is a NumPy array, not {type(pixels).__name__}.")
    if name == "depth":
        try:
            return photo_from_depth(pixels)
        except BadPhoto as cause:
            raise AffordexError(f"The frame cannot be used: {cause}.") from None
    channels = [0, 0, 0] if name == "grey" else [name.index(colour) for colour in "rgb"]
    count, layers = 1 if name == "grey" else len(name), np.atleast_3d(pixels)
    if pixels.ndim < 2 or layers.shape[2:] != (count,) or pixels.dtype != np.uint8 or not pixels.size:
        raise AffordexError(
            f"A frame in {name} order is height x width x {count} of uint8, not {pixels.shape} of {pixels.dtype}."
        )
    return photo_from_array(np.stack([layers[..., channel] for channel in channels], axis=-1))

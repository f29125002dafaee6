"""Reads depth maps, as photos of their relief."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from ...domain.ids import content_id
from ...domain.places import is_remote
from .files import BadPhoto, check_size, decode_upright, id_of, open_image, opened, size_upright
from .photos import Photo, photo_from_array

SUFFIXES = frozenset({".npy", ".pgm", ".png", ".tif", ".tiff"})
# Part of a depth map's `image_id`. Raise it when `relief` draws otherwise, so that old features are not reused.
RENDERING = 1


def read_depth(path: Path) -> Photo:
    with opened(path) as file:
        values = _array(path, file) if _is_array(file) else np.asarray(decode_upright(_image(file)))
        return Photo(_image_id(file), photo_from_depth(values).image)


def identify_depth(path: Path) -> tuple[str, int, int]:
    """A file's `image_id`, width and height, from the header."""
    with opened(path) as file:
        width, height = _array(path, file).shape[::-1] if _is_array(file) else size_upright(_image(file))
        return _image_id(file), width, height


def photo_from_depth(values: np.ndarray) -> Photo:
    """A photo from height x width distances in any unit. Zero, NaN and an integer type's largest value are holes."""
    from .relief import draw_relief

    values = _plane(values)
    depth = values.astype(np.float32)
    measured = np.isfinite(depth) & (depth > 0)
    if values.dtype.kind != "f" and values.itemsize > 1:
        measured &= values != np.iinfo(values.dtype).max
    if not measured.any():
        raise BadPhoto("the depth map has no measured distance, only holes")
    return photo_from_array(draw_relief(depth, measured))


def _image_id(file: IO[bytes]) -> str:
    return content_id(f"depth {RENDERING} {id_of(file)}".encode())


def _is_array(file: IO[bytes]) -> bool:
    return file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX


def _array(path: Path, file: IO[bytes]) -> np.ndarray:
    file.seek(0)
    source, mapped = (file, None) if is_remote(path) else (path, "r")
    try:
        values = _plane(np.load(source, mmap_mode=mapped, allow_pickle=False))
    except ValueError:
        raise BadPhoto("the .npy file is cut short, or holds Python objects instead of numbers") from None
    check_size(*values.shape)
    return values


def _plane(values: np.ndarray) -> np.ndarray:
    plane = values.squeeze() if values.ndim > 2 else values
    if plane.ndim != 2 or plane.dtype.kind not in "fiu" or not plane.size:
        raise BadPhoto(f"a depth map is height x width numbers, not {values.shape} of {values.dtype}")
    return plane


def _image(file: IO[bytes]) -> Image.Image:
    image = open_image(file)
    if image.mode != "L" and not image.mode.startswith(("I", "F")):
        raise BadPhoto("it is a colour picture, and a depth map has one channel of distances")
    return image

"""Turns the pixels of any depth and colour model into the 8-bit RGB that a viewer would show."""

import functools
import io
import itertools
from typing import IO

import numpy as np
from PIL import Image, ImageCms, ImageFile

from .files import decode_upright, open_image

SENSOR_BITS = (8, 10, 12, 14, 16, 32)
# Models learned from photos in Display P3, Adobe RGB and monitors' spaces without their profiles. Those move colours by
# less than this on average, and are spared a conversion that takes as long as decoding.
ORDINARY_SHIFT = 20


def decode_rgb(file: IO[bytes]) -> Image.Image:
    """An image file's upright pixels. What is transparent is white."""
    image = open_image(file)
    profile, clear = image.info.get("icc_profile"), image.info.get("transparency")
    wide_colour = image.mode == "RGB" and ";16" in _raw_mode(image)
    image = decode_upright(image)
    if wide_colour and (clear is not None or np.max(image.getextrema()) < 64):
        image = _eight_bit(np.asarray(image).astype(np.uint16) << 8 | _low_bytes(file), clear)
    elif image.mode.startswith(("I", "F")):
        image = _eight_bit(np.asarray(image), clear)
    if image.has_transparency_data:
        layer = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        image = Image.new("RGB", layer.size, "white")
        image.paste(layer, mask=layer)
    if isinstance(profile, bytes) and (to_srgb := _transform(profile, image.mode)):
        return to_srgb.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bit(values: np.ndarray, clear: object) -> Image.Image:
    """Sensors put 10, 12 or 14 bits into 16, which would look black."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0)
        # Light may be brighter than white in a few places.
        values = (values.clip(0, 1) * 255 if np.quantile(values, 0.99) < 2 else values.clip(0, 2**31)).round()
        values = values.astype(np.uint32)
    brightest = int(values.max())
    bits = next(bits for bits in SENSOR_BITS if brightest < 2**bits)
    if 8 < bits < 16 and not (values % 257).any():
        bits = 16  # A dark 8-bit picture that was widened.
    pixels = (values.clip(0) >> (bits - 8)).astype(np.uint8)
    if clear is not None:
        pixels[(np.atleast_3d(values) == clear).all(2)] = 255
    return Image.fromarray(pixels)


def _raw_mode(image: Image.Image) -> str:
    layout = image.tile[0].args if isinstance(image, ImageFile.ImageFile) and image.tile else ""
    return str(layout[0] if isinstance(layout, tuple) else layout) if image.format in ("PNG", "TIFF") else ""


def _low_bytes(file: IO[bytes]) -> np.ndarray:
    """Pillow keeps the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one."""

    def opposite(mode: str) -> str:
        return mode[:-1] + ("L" if mode.endswith("B") else "B")

    image = open_image(file)
    assert isinstance(image, ImageFile.ImageFile)
    for place, tile in enumerate(image.tile):
        layout = (opposite(tile.args[0]), *tile.args[1:]) if isinstance(tile.args, tuple) else opposite(str(tile.args))
        image.tile[place] = tile._replace(args=layout)
    return np.asarray(decode_upright(image))


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion to sRGB, unless the profile is ordinary, damaged or for other pixels."""
    if mode not in ("RGB", "CMYK"):
        return None
    try:
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(source, target, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ImageCms.PyCMSError):
        return None
    if mode == "CMYK":
        return transform
    colours = np.array([list(itertools.product((64, 96, 128, 160, 192), repeat=3))], np.uint8)
    shift = np.abs(np.asarray(transform.apply(Image.fromarray(colours))).astype(int) - colours).mean()
    return transform if shift > ORDINARY_SHIFT else None

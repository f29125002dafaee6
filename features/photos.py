"""Turns a file or an array into upright 8-bit RGB pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ..domain.errors import AffordexError
from ..domain.ids import content_id

MAX_PIXELS = 250_000_000

pillow_heif.register_heif_opener()
# Pillow's own guard would refuse the 200-megapixel photos that phones take.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class BadPhoto(AffordexError):
    """A file that cannot be used as a photo. The message is the cause alone, without the path."""


@dataclass(frozen=True, eq=False)
class Photo:
    image_id: str
    image: Image.Image
    memo: dict[str, Any] = field(default_factory=dict)
    """Lets a detector and an encoder on the same network share one pass."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright photo."""
        return self.image.size

    def resized(self, width: int, height: int, resample: Image.Resampling) -> np.ndarray:
        """The whole photo as height x width x 3 bytes."""
        return np.asarray(self.image.resize((width, height), resample, reducing_gap=3))


def photo_from_array(pixels: np.ndarray) -> Photo:
    """A photo from height x width x 3 bytes in RGB order."""
    if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
        raise AffordexError(f"A frame is height x width x 3 of uint8, not {pixels.shape} of {pixels.dtype}.")
    return Photo(content_id(repr(pixels.shape).encode() + pixels.tobytes()), Image.fromarray(pixels))


def read_photo(path: Path) -> Photo:
    """Decodes the first or primary picture of a file."""
    with _causes():
        content = path.read_bytes()
        image = _open(content)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return Photo(content_id(content), _rgb(image))


def identify(path: Path) -> tuple[str, int, int]:
    """A file's `image_id`, and its upright width and height, from the header."""
    with _causes():
        content = path.read_bytes()
        image = _open(content)
        width, height = image.size
        # Pillow reports a TIFF's size already turned.
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (content_id(content), height, width) if turned else (content_id(content), width, height)


def _open(content: bytes) -> Image.Image:
    if not content:
        raise BadPhoto("the file is empty")
    image = Image.open(io.BytesIO(content))
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


@contextmanager
def _causes() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise BadPhoto("the file is not an image in a known format") from None
    except Image.DecompressionBombError:
        raise BadPhoto(f"the photo is past the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise BadPhoto(getattr(error, "strerror", None) or str(error)) from None


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        image = Image.fromarray((values * (255 if values.max() <= 1 else 1)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")

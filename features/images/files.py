"""Opens image files: what their headers say, and why some cannot be used."""

import io
import re
import stat
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import pillow_heif
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from ...domain.errors import AffordexError
from ...domain.ids import content_id, file_id
from ...domain.places import is_remote
from ...storage.paths import read_bytes

MAX_PIXELS = 250_000_000
# Pillow goes by content, and would hand a PostScript file named .jpg to Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM")
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")

_in_photo = ContextVar("in_photo", default=False)
_pillows_guard = Image._decompression_bomb_check


def _guard(size: tuple[int, int], **options: Any) -> None:
    """Pillow would refuse a phone's 200 megapixels, and its one limit belongs to every thread of the host program."""
    if not _in_photo.get():
        _pillows_guard(size, **options)
    # A square crop may be larger than its photo.
    elif size[0] * size[1] > 2 * MAX_PIXELS:
        raise Image.DecompressionBombError


Image._decompression_bomb_check = _guard


@contextmanager
def large_photos() -> Iterator[None]:
    """Lets this thread open, decode and crop photos of up to `MAX_PIXELS`."""
    token = _in_photo.set(True)
    try:
        yield
    finally:
        _in_photo.reset(token)


class BadPhoto(AffordexError):
    """A file that cannot be used as a photo. The message is the cause alone, without the path."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file for reading. Whatever goes wrong with it becomes a `BadPhoto`, but an outage of S3 does not."""
    try:
        # Opening a pipe would wait for its writer.
        if not (is_remote(path) or stat.S_ISREG(path.stat().st_mode)):
            raise BadPhoto("it is a folder, a pipe or a device, not a file")
        with io.BytesIO(read_bytes(path)) if is_remote(path) else path.open("rb") as file, large_photos():
            if not file.read(1):
                raise BadPhoto("the file is empty")
            file.seek(0)
            yield file
    except (AffordexError, ImportError):
        raise
    except Exception as error:  # On damaged data, decoders raise errors of every kind.
        raise BadPhoto(_cause(error, path)) from None


def id_of(file: IO[bytes]) -> str:
    """The `file_id` of what `opened` gave, with no second download."""
    return content_id(file.getvalue()) if isinstance(file, io.BytesIO) else file_id(Path(file.name))


def open_image(file: IO[bytes]) -> Image.Image:
    """The first or primary picture, not yet decoded."""
    file.seek(0)
    image = Image.open(file, formats=FORMATS)
    check_size(*image.size)
    if image.format == "PNG" and "exif" not in image.info and (exif := _png_exif(file)):
        image.info["exif"] = exif
    if image.format == "AVIF":
        # From 13.1 on, Pillow hands this decoder a limit of 45 megapixels, which `_guard` never sees.
        decode = vars(image)["_decoder"].get_frame
        vars(image)["_decoder"] = SimpleNamespace(get_frame=lambda at, *limit: decode(at, *[MAX_PIXELS] * len(limit)))
    return image


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def size_upright(image: Image.Image) -> tuple[int, int]:
    """The size that `decode_upright` will give."""
    width, height = image.size
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        width, height = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
    return (height, width) if _orientation(image) in (5, 6, 7, 8) else (width, height)


def decode_upright(image: Image.Image) -> Image.Image:
    # Pillow turns a TIFF itself.
    turn = None if image.format == "TIFF" else TURNS.get(_orientation(image))
    image.load()
    return image if turn is None else image.transpose(turn)


def _orientation(image: Image.Image) -> int:
    try:
        # A PNG's own `getexif` decodes the pixels to see what follows them.
        return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))
    except (OSError, ValueError, SyntaxError, TypeError, struct.error):
        return 1


def _png_exif(file: IO[bytes]) -> bytes | None:
    file.seek(8)
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if kind == b"eXIf":
            return file.read(length)
        if kind == b"IEND" or not kind.isalpha():
            break
        file.seek(length + 4, 1)
    return None


def _cause(error: Exception, path: Path) -> str:
    match error:
        case UnidentifiedImageError():
            return "the file is not an image in a known format"
        case Image.DecompressionBombError():
            return f"the photo is past the limit of {MAX_PIXELS // 10**6} megapixels"
        case MemoryError():
            return "there is not enough memory to decode it"
        # `list_photos` spells the bytes of such a name as escapes.
        case FileNotFoundError() if re.search(r"\\x[89a-f][0-9a-f]", str(path)):
            return "its path is not valid UTF-8, so it needs another name"
        case OSError(strerror=str(cause)):
            return cause
        case _:
            return f"the file is damaged or cut short ({' '.join(str(error).split()) or type(error).__name__})"

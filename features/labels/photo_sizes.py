"""The size of a photo, without reading its pixels."""

from pathlib import Path

from PIL import ExifTags, Image

from .. import photos  # noqa: F401 (it teaches Pillow HEIF and the pixel limit)


def upright_size(path: Path) -> tuple[int, int] | None:
    """Width and height after EXIF rotation, or None for a file that is absent or no photo."""
    try:
        with Image.open(path) as image:
            # Pillow reports a TIFF's size already turned.
            turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if turned else image.size
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError):
        return None

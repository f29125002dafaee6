"""The size of a photo, without reading its pixels."""

from pathlib import Path

from ..images.files import BadPhoto, open_image, opened, size_upright


def upright_size(path: Path) -> tuple[int, int] | None:
    """Width and height after EXIF rotation, or None for a file that is absent or no photo."""
    try:
        with opened(path) as file:
            return size_upright(open_image(file))
    except BadPhoto:
        return None

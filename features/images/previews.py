"""Small upright JPEGs of photos, for showing them."""

import io
from pathlib import Path

from PIL import Image

from .files import decode_upright, id_of, open_image, opened
from .inputs import input_kind

QUALITY = 82


def read_preview(path: Path, side: int, depth: bool = False) -> tuple[str, bytes]:
    """A file's `image_id`, and a JPEG of it with no longer side than `side`. Raises `BadPhoto`."""
    if not depth:
        with opened(path) as file:
            image = open_image(file)
            if image.format in ("JPEG", "MPO") and image.mode == "RGB":
                # A JPEG decodes several times faster at a fraction of its size.
                image.draft("RGB", _fitted(image, side))
                preview = preview_of(decode_upright(image), side, image.info.get("icc_profile"))
                return id_of(file), preview
    photo = input_kind(depth).read(path)
    return photo.image_id, preview_of(photo.image, side)


def preview_of(image: Image.Image, side: int, profile: bytes | None = None) -> bytes:
    small, content = image.resize(_fitted(image, side), Image.Resampling.HAMMING, reducing_gap=2), io.BytesIO()
    small.save(content, "JPEG", quality=QUALITY, icc_profile=profile, comment=b"")
    return content.getvalue()


def _fitted(image: Image.Image, side: int) -> tuple[int, int]:
    zoom = min(side / max(image.size), 1)
    return max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)

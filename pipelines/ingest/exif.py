"""Keeps what photos' EXIF says: when each was taken and by which camera, and only if asked, where."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from PIL import ExifTags, Image

from ...domain.places import is_remote
from ...features.images.files import BadPhoto, id_of, open_image, opened
from ...features.runtime.threads import in_threads
from ...store.catalogue import Dataset, listed
from ...store.forgetting import among, values
from ...store.schemas import EXIF, PHOTOS
from ...store.tables import Store
from ...store.upkeep import delete
from ..stages import Stages
from .contents import READERS
from .photo_rows import PhotoRow, PhotoRows

TAG, GPS = ExifTags.Base, ExifTags.GPS


def keep_exif(entries: PhotoRows, photo_ids: Iterable[str], gps: bool, stages: Stages) -> None:
    """Reads the headers of the images that have no row yet. An image without EXIF gets an empty one."""
    known = values(entries.store.scan(EXIF).filter(gps=gps), "image_id")
    photos = (entries.by_id[photo_id] for photo_id in photo_ids)
    due = list({entry.image_id: entry for entry in photos if entry.usable and entry.image_id not in known}.values())
    read = in_threads(lambda entry: _rows(entry, gps), due, READERS)
    rows = [row for own in stages.counting("Reading EXIF", read, len(due)) for row in own]
    entries.store.append(EXIF, pl.DataFrame(rows, schema=EXIF.schema, orient="row"))


def drop_positions(store: Store) -> None:
    """Deletes those of the images that no dataset with `gps` has."""
    keeping = {name for name, dataset in listed(store, Dataset).entries.items() if dataset.gps}
    wanted = values(store.scan(PHOTOS).filter(among(pl.col("dataset"), keeping)), "image_id")
    delete(store, EXIF, pl.col("gps") & ~among(pl.col("image_id"), wanted))


def _rows(entry: PhotoRow, gps: bool) -> list[tuple]:
    """None if the file is gone or has changed since it was listed."""
    path, taken_at, camera, position = Path(str(entry.path)), None, None, (None, None)
    try:
        with opened(path) as file:
            stat = None if is_remote(path) else os.fstat(file.fileno())
            unchanged = stat and (stat.st_size, int(stat.st_mtime)) == (entry.size, (entry.mtime_ns or 0) // 10**9)
            if not unchanged and id_of(file) != entry.image_id:
                return []
            image = open_image(file)
            # Damaged tags raise errors of every kind, and the photo is good without them.
            with contextlib.suppress(Exception):
                # A PNG's own `getexif` decodes the pixels.
                tags = Image.Image.getexif(image)
                camera = _camera(_text(tags.get(TAG.Make)), _text(tags.get(TAG.Model)))
                taken_at = _capture_time({**tags, **tags.get_ifd(ExifTags.IFD.Exif)})
                position = _position(tags.get_ifd(ExifTags.IFD.GPSInfo)) if gps else position
    except BadPhoto:
        return []
    plain = (entry.image_id, False, taken_at, camera, None, None)
    return [plain, (entry.image_id, True, None, None, *position)] if gps else [plain]


def _text(value: object) -> str:
    """Pillow reads a tag as Latin-1, and cameras pad theirs with zero bytes or spaces."""
    raw = value if isinstance(value, bytes) else str(value or "").encode("latin-1", "replace")
    try:
        text = raw.partition(b"\0")[0].decode()
    except UnicodeDecodeError:
        text = raw.partition(b"\0")[0].decode("latin-1")
    return " ".join(text.split())


def _camera(make: str, model: str) -> str | None:
    """Some makers repeat their name in the model: NIKON CORPORATION, NIKON D70."""
    repeated = model.lower().startswith(make.lower().partition(" ")[0])
    return (model if repeated else f"{make} {model}".strip()) or None


def _capture_time(tags: Mapping[int, Any]) -> str | None:
    """By the camera's clock. The plain `DateTime` is not it: editors write their own time there."""
    for tag in (TAG.DateTimeOriginal, TAG.DateTimeDigitized):
        with contextlib.suppress(ValueError):
            text = _text(tags.get(tag))[:19].replace("-", ":").replace("T", " ")
            return datetime.strptime(text, "%Y:%m:%d %H:%M:%S").isoformat(" ")
    return None


def _position(tags: Mapping[int, Any]) -> tuple[float, float] | tuple[None, None]:
    """Degrees north and east. A camera without a fix writes zeros, or fractions that are no number."""
    north, east = (
        sum(float(part) / 60**place for place, part in enumerate(tags.get(tag, ())))
        * (-1 if _text(tags.get(side)) in ("S", "W") else 1)
        for tag, side in ((GPS.GPSLatitude, GPS.GPSLatitudeRef), (GPS.GPSLongitude, GPS.GPSLongitudeRef))
    )
    return (north, east) if abs(north) <= 90 and abs(east) <= 180 and (north or east) else (None, None)

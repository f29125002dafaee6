"""The photos that a store lists, by id, and pictures of them. No other file can be asked for."""

import base64
import contextlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from ...domain.errors import AffordexError, unknown
from ...features.images.inputs import input_kind
from ...features.images.photos import BadPhoto
from ...features.images.previews import read_preview
from ...queries.connection import connect, fetch
from ...queries.metadata import filtered_photos
from ...storage.paths import located
from ...store.catalogue import Dataset, listed
from ...store.forgetting import among
from ...store.photo_files import kept_photo, thumbnail_path, write_whole
from ...store.schemas import CATALOGUE, PHOTOS
from ...store.tables import Store
from ...store.uploads import uploaded_file

SMALL, LARGE = 480, 1600
"""The longer side of a thumbnail, and of a photo that is opened."""

Values = dict[str, list[str | None]]
"""Metadata columns, each with the values that a photo may have. The page takes no filter in SQL."""
Row = TypeVar("Row")


class NoSuchPhoto(AffordexError):
    """The store does not list it, or its file is no longer what the store saw."""


@dataclass(frozen=True)
class Box:
    """In pixels of the upright photo."""

    x: float
    y: float
    w: float
    h: float


@dataclass(frozen=True)
class ShownPhoto:
    image_id: str
    file_name: str
    """The file's own, however labels spell it."""
    width: int
    height: int
    dataset: str | None = None
    photo_id: str | None = None
    path: str | None = None


@dataclass(frozen=True)
class PhotoPage:
    photos: list[ShownPhoto]
    total: int


class Gallery:
    """Follows a store as others write to it. Threads may share it."""

    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, threading.Lock()
        self._photos, self._stamps = pl.DataFrame(), None

    def photos(self) -> pl.DataFrame:
        """The rows of the query `listed_photos`, as of now."""
        with self._lock:
            if (stamps := (self.store.stamp(CATALOGUE), self.store.stamp(PHOTOS))) != self._stamps:
                self.store.volume.drop_outdated_cache()
                self._photos, self._stamps = fetch(connect(self.store), "page/listed_photos"), stamps
            return self._photos

    def page(self, dataset: str, offset: int, limit: int, where: Values | None = None) -> PhotoPage:
        own = self.photos().filter(dataset=dataset)
        if own.is_empty() and dataset not in (known := listed(self.store, Dataset).entries):
            raise unknown("dataset", dataset, known)
        if where:
            own = own.filter(among(pl.col("photo_id"), filtered_photos(self.store, dataset, where)))
        return PhotoPage(rows_as(ShownPhoto, own.slice(offset, limit)), len(own))

    def by_id(self, column: str, ids: list[str]) -> dict[str, ShownPhoto]:
        """Those that are listed among some `photo_id`s or `image_id`s."""
        rows = self.photos().filter(pl.col(column).is_in(pl.Series(ids, dtype=pl.String).implode()))
        return {getattr(photo, column): photo for photo in rows_as(ShownPhoto, rows)}

    def photo(self, photo_id: str) -> ShownPhoto:
        for photo in rows_as(ShownPhoto, self.photos().filter(photo_id=photo_id)):
            return photo
        raise NoSuchPhoto("The store lists no such photo. Search again.")

    def picture(self, image_id: str, side: int) -> bytes:
        """A JPEG. Thumbnails are made once, where the store can be written to."""
        files, cached = self._files_of(image_id), thumbnail_path(self.store, image_id, side)
        with contextlib.suppress(OSError):
            return cached.read_bytes()
        for path, depth in files:
            with contextlib.suppress(BadPhoto):
                found, content = read_preview(path, side, depth)
                if found == image_id:
                    if side <= SMALL:
                        with contextlib.suppress(OSError):
                            write_whole(cached, content)
                    return content
        raise _gone(files[-1][0])

    def file(self, image_id: str) -> Path:
        """A file that still has the image's bytes."""
        files = self._files_of(image_id)
        for path, depth in files:
            with contextlib.suppress(BadPhoto):
                if input_kind(depth).identify(path)[0] == image_id:
                    return path
        raise _gone(files[-1][0])

    def _files_of(self, image_id: str) -> list[tuple[Path, bool]]:
        rows = self.photos().filter(image_id=image_id).select("path", "depth").rows()
        if not rows:
            raise NoSuchPhoto("The store lists no such photo.")
        files = [(located(path), depth) for path, depth in dict.fromkeys(rows)]
        files += [(file, depth) for path, depth in rows if (file := uploaded_file(self.store, path))]
        kept = kept_photo(self.store, image_id)
        return [(kept, files[0][1]), *files] if kept else files


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def row_as(kind: type[Row], row: Mapping[str, Any], **others: Any) -> Row:
    """A dataclass from the columns that it has fields for."""
    names = [field.name for field in fields(kind)]  # pyright: ignore[reportArgumentType]
    return kind(**{name: row[name] for name in names if name in row} | others)


def rows_as(kind: type[Row], frame: pl.DataFrame) -> list[Row]:
    return [row_as(kind, row) for row in frame.iter_rows(named=True)]


def _gone(path: Path) -> NoSuchPhoto:
    return NoSuchPhoto(f"{path} has moved or changed since it was built. Build its folder again.")

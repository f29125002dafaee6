"""The picture files in a store's folder: photos that were taught from, and thumbnails, which may be deleted."""

import re
from contextlib import nullcontext
from pathlib import Path

from ..domain.files import atomic
from ..domain.places import is_remote
from .faults import unwritable
from .schemas import CATALOGUE
from .tables import Store

KEPT, THUMBNAILS = "kept", "derived/thumbnails"
LONGEST_NAME = 60


def kept_photo(store: Store, image_id: str) -> Path | None:
    names = (name for name in store.stored(f"{KEPT}/{image_id}") if "/." not in name)
    return next((store.root / name for name in names), None)


def save_photo(store: Store, image_id: str, name: str, content: bytes) -> Path:
    """The store's copy of a file. `name` may come from anywhere, so only its plain characters are used."""
    if kept := kept_photo(store, image_id):
        return kept
    if not store.exists():
        # A folder with files and no catalogue would not pass for a store.
        store.create(CATALOGUE)
    plain = re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", name)[-1])[-LONGEST_NAME:].strip(".")
    path = store.root / KEPT / image_id / (plain or "photo")
    try:
        write_whole(path, content)
    except OSError as error:
        raise unwritable(store.root, error) from error
    return path


def thumbnail_path(store: Store, image_id: str, side: int) -> Path:
    return store.derived / Path(THUMBNAILS).name / f"{image_id}-{side}.jpg"


def write_whole(path: Path, content: bytes) -> None:
    """An object on S3 appears whole by itself."""
    with nullcontext(path) if is_remote(path) else atomic(path) as draft:
        draft.write_bytes(content)

"""The picture files in a store's folder: photos that were taught from, and thumbnails, which may be deleted."""

import re
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from ..domain.files import atomic
from ..domain.places import is_remote
from .catalogue import Model, listed
from .faults import unwritable
from .schemas import CATALOGUE, ENROLMENTS, PHOTOS
from .tables import Store
from .uploads import remove_uploads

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


def enrolled_images(store: Store) -> set[str]:
    """The images that models have examples from now. What they had before needs no copy."""
    ids = pl.Series([id for model in listed(store, Model).entries.values() for id in model.enrolments], dtype=pl.String)
    return set(store.scan(ENROLMENTS).filter(pl.col("enrolment_id").is_in(ids.implode())).collect()["image_id"])


def remove_pictures(store: Store, image_ids: set[str]) -> None:
    """Removes the images' copies unless a model is taught from them, and their thumbnails unless a photo has them."""
    remove_uploads(store, image_ids)
    untaught = image_ids - enrolled_images(store) if image_ids else set()
    if not untaught:
        return
    unseen = untaught.difference(store.scan(PHOTOS).select("image_id").unique().collect()["image_id"])
    kept = {path.split("/")[1] for path in store.stored(KEPT)} & untaught
    thumbnails = [path for path in store.stored(THUMBNAILS) if path.rpartition("/")[2].partition("-")[0] in unseen]
    for path in [*(f"{KEPT}/{image_id}" for image_id in kept), *thumbnails]:
        store.remove(path)


def thumbnail_path(store: Store, image_id: str, side: int) -> Path:
    return store.derived / Path(THUMBNAILS).name / f"{image_id}-{side}.jpg"


def write_whole(path: Path, content: bytes) -> None:
    """An object on S3 appears whole by itself."""
    with nullcontext(path) if is_remote(path) else atomic(path) as draft:
        draft.write_bytes(content)

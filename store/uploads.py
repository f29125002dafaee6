"""The photos that were added through the page. The store holds their only known copies, under `uploads/ID/`."""

import contextlib
import re
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from ..domain.ids import content_id
from .schemas import PHOTOS
from .tables import Store

UPLOADS = "uploads"
RECEIVING = "receiving"
"""`receiving/ID` holds the time of an upload's last file, while some wait for their build."""
UPLOAD_ID = "[0-9a-f]{16}"
WITHIN_STORE = rf".*/({UPLOADS}/{UPLOAD_ID}/.+)"


def unlisted_uploads(store: Store, upload: str = "") -> list[str]:
    """The files of one upload, or of all, that no dataset names, by their paths within the store."""
    if not (files := store.stored(f"{UPLOADS}/{upload}".rstrip("/"))):
        return []
    named = pl.col("path").str.replace_all("\\", "/", literal=True).str.extract(WITHIN_STORE).drop_nulls()
    return sorted(set(files).difference(store.scan(PHOTOS).select(named).collect()["path"]))


def remove_unlisted(store: Store, upload: str) -> None:
    for name in [*unlisted_uploads(store, upload), f"{RECEIVING}/{upload}"]:
        store.remove(name)


def remove_abandoned_uploads(store: Store, grace_hours: int) -> None:
    """Removes the files whose build never came, as when the tab was closed."""
    for note in store.stored(RECEIVING):
        if re.fullmatch(UPLOAD_ID, upload := note.partition("/")[2]):
            with contextlib.suppress(FileNotFoundError, ValueError):
                last = datetime.fromisoformat(store.read(str(store.root / note)).decode())
                if last <= store.now() - timedelta(hours=grace_hours):
                    remove_unlisted(store, upload)


def remove_uploads(store: Store, image_ids: set[str]) -> None:
    """Removes the uploaded copies of forgotten images. Other unlisted files may be waiting for their build."""
    for name in unlisted_uploads(store) if image_ids else ():
        if content_id(store.read(str(store.root / name))) in image_ids:
            store.remove(name)


def uploaded_file(store: Store, path: str) -> Path | None:
    """Where a file that was uploaded to `path` is now, even if the store has moved."""
    within = re.fullmatch(WITHIN_STORE, path.replace("\\", "/"))
    return store.root / within[1] if within else None

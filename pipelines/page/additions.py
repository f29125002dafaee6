"""Adds photos that come as bytes to a dataset. The store keeps them, in a folder for each upload."""

import contextlib
import re
from pathlib import Path, PurePosixPath

from ...domain.errors import AffordexError
from ...domain.ids import content_id
from ...features.images.folders import LITTER
from ...features.images.inputs import input_kind
from ...storage.paths import is_file, read_bytes
from ...store.catalogue import Dataset, listed
from ...store.faults import unwritable
from ...store.photo_files import LONGEST_NAME, write_whole
from ...store.schemas import CATALOGUE
from ...store.uploads import RECEIVING, UPLOADS, remove_unlisted, unlisted_uploads
from ..build import build
from .gallery import Gallery
from .search import brought


def receive(gallery: Gallery, upload: str, dataset: str, name: str, content: bytes) -> bool:
    """Saves one file of an upload, unless the dataset has that photo already. `name` may have folders."""
    store, known = gallery.store, listed(gallery.store, Dataset).get(dataset)
    kind, relative = input_kind(bool(known and known.features.depth)), _plain_path(name)
    if relative.suffix.lower() not in kind.suffixes:
        raise AffordexError(f"{name} is not named as a photo. Photos end in {', '.join(sorted(kind.suffixes))}.")
    with brought(content, name, relative.suffix) as draft:
        image_id = kind.read(draft).image_id
    path = _folder(gallery, upload) / str(relative)
    if is_file(path) and content_id(read_bytes(path)) != image_id:
        path = path.with_stem(f"{path.stem}-{image_id[:8]}")
    # A file that is sent again after a failed build is listed, and may still lack its features.
    if not is_file(path) and len(gallery.photos().filter(dataset=dataset, image_id=image_id)):
        return False
    if not store.exists():
        store.create(CATALOGUE)
    try:
        write_whole(store.root / RECEIVING / upload, store.now().isoformat().encode())
        write_whole(path, content)
    except OSError as error:
        raise unwritable(store.root, error) from error
    return True


def build_upload(gallery: Gallery, upload: str, dataset: str) -> int:
    """Builds what has been received so far, and counts it. A refused build leaves no file outside the dataset."""
    store = gallery.store
    try:
        built = build(_folder(gallery, upload), store=store.root, dataset=dataset).built
    except AffordexError:
        with contextlib.suppress(AffordexError):
            remove_unlisted(store, upload)
        raise
    if not unlisted_uploads(store, upload):
        store.remove(f"{RECEIVING}/{upload}")
    return built


def _folder(gallery: Gallery, upload: str) -> Path:
    return gallery.store.root / UPLOADS / upload


def _plain_path(name: str) -> PurePosixPath:
    """A relative path that stays inside its folder, on any system, and that a build does not pass over."""
    parts = (re.sub(r"[^\w .,()+=@-]+", "_", part)[-LONGEST_NAME:].strip(" .") for part in re.split(r"[/\\]", name))
    return PurePosixPath(*[f"_{part}" if part.lower() in LITTER else part for part in parts if part][-8:])

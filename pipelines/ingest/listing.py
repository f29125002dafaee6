"""A build's first step: lists its photos and labels, and ties both to the dataset's entries."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import AffordexError
from ...domain.places import is_remote, is_under, real_place
from ...features.images.folders import list_photos
from ...features.images.inputs import InputKind
from ...features.labels import read_labels
from ...features.labels.fractions import NeedsPhotos
from ...features.labels.tables import Labels
from ...store.photos import GONE
from ..stages import Stages
from .attachments import Attachments
from .label_names import Claims
from .labels import tie_to_photos
from .photo_rows import PhotoRows, files_named
from .tracking import Tracker


@dataclass(frozen=True)
class Listing:
    photo_ids: list[str]
    """The entries that the build is about."""
    labels: Labels | None
    signatures: dict[str, bytes]
    """By `image_id`: those that were computed on the way."""
    vanished: list[str]
    """Paths that were listed, and gone before they were read."""
    renamed: list[tuple[str, str]]
    """The old and the new path of each photo that was followed to another."""


def list_inputs(
    entries: PhotoRows,
    folder: Path | None,
    labels: str | Path | None,
    kind: InputKind,
    retry_failed: bool,
    stages: Stages,
) -> Listing:
    files = list_photos(folder, kind.suffixes) if folder else []
    if retry_failed and not (folder or labels):
        files = [list_photos(Path(path))[0] for path in entries.failed_paths()]
    imported = _read(labels, folder, entries) if labels else None
    named = files_named(imported.photos["file_name"].to_list(), files) if folder and imported else {}
    if folder and imported and not named and len(imported.photos):
        example = imported.photos["file_name"][0]
        raise AffordexError(f"None of the photos that the labels name, such as {example}, is under {folder}.")

    root, attached = folder and real_place(folder), Attachments(entries.store, entries.dataset)
    claims = Claims(entries, attached, root, imported, named)
    tracker = Tracker(entries, attached, claims, kind, stages)
    wanted = {file.file_name for file in (named.values() if imported else files)}
    was = {entry.photo_id: entry.path for entry in entries.by_id.values()}
    ids = tracker.track(files, wanted, root, retry_failed) if files else {}
    if imported:
        imported = tie_to_photos(imported, entries, *claims.photo_ids(ids))
    taken = set(imported.photos["photo_id"] if imported else ids.values() if folder else entries.by_id)
    mine = [
        entry.photo_id
        for entry in entries.listed()
        if entry.photo_id in taken or (root and entry.stage == GONE and is_under(entry.path, root))
    ]
    images = {entries.by_id[photo_id].image_id for photo_id in ids.values()} if tracker.signatures else set()
    signatures = {image_id: signed for image_id, signed in tracker.signatures.items() if image_id in images}
    paths = ((was.get(photo_id), entries.by_id[photo_id].path) for photo_id in ids.values())
    renamed = [(old, new) for old, new in paths if old and new and old != new]
    return Listing(mine, imported, signatures, tracker.vanished, renamed)


def _read(labels: str | Path, folder: Path | None, entries: PhotoRows) -> Labels:
    """Labels in fractions that come after the build find their photos in the folder that was built, if it is one."""
    try:
        return read_labels(labels, folder)
    except NeedsPhotos:
        built = [(entry.path, entry.file_name) for entry in entries.listed() if entry.usable and entry.path]
        roots = {path[: -len(name)] if path.endswith(f"/{name}") else os.path.dirname(path) for path, name in built}  # noqa: PTH120
        root = min(roots, key=len, default="")
        if folder or not root or is_remote(root) or not all(Path(other).is_relative_to(root) for other in roots):
            raise
        return read_labels(labels, Path(root))

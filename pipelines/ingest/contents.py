"""Reads what files hold: the hash and size of each, and where that is not enough, its signature."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...domain.places import is_remote
from ...features.images.folders import PhotoFile
from ...features.images.inputs import InputKind
from ...features.images.photos import BadPhoto
from ...features.images.signatures import signature
from ...features.runtime.threads import in_threads
from ...storage.paths import is_file
from ...store.forgetting import among
from ...store.schemas import SIGNATURES
from ...store.tables import Store
from ..stages import Stages

READERS, DECODERS = 4, 2


@dataclass(frozen=True, slots=True)
class Content:
    """What a file's bytes say, or why they could not be read."""

    image_id: str | None = None
    width: int | None = None
    height: int | None = None
    message: str | None = None


def is_absent(path: str) -> bool:
    """Nothing is there, or its drive does not answer. A file that may not be read is there."""
    if is_remote(path):
        return not is_file(path)
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def read_contents(files: Sequence[PhotoFile], kind: InputKind, stages: Stages) -> dict[str, Content]:
    """By path. Files that have vanished since they were listed are left out."""

    def read(file: PhotoFile) -> Content | None:
        try:
            return Content(*kind.identify(Path(file.path)))
        except BadPhoto as cause:
            # No file has the escaped spelling of a name that is not UTF-8.
            return None if "\\x" not in file.path and is_absent(file.path) else Content(message=str(cause))

    contents = stages.counting("Reading", in_threads(read, files, READERS), len(files))
    return {file.path: content for file, content in zip(files, contents, strict=True) if content}


def read_signatures(paths: Mapping[str, str], kind: InputKind, stages: Stages) -> dict[str, bytes]:
    """The signature of each `image_id` whose path still has those bytes, and decodes."""

    def read(image_id: str) -> bytes | None:
        try:
            photo = kind.read(Path(paths[image_id]))
        except BadPhoto:
            return None
        return signature(photo.image) if photo.image_id == image_id else None

    signatures = stages.counting("Comparing pictures", in_threads(read, paths, DECODERS), len(paths))
    return {image_id: signed for image_id, signed in zip(paths, signatures, strict=True) if signed}


def stored_signatures(store: Store, image_ids: Iterable[str | None]) -> dict[str, bytes]:
    wanted = {image_id for image_id in image_ids if image_id}
    return dict(store.scan(SIGNATURES).filter(among(pl.col("image_id"), wanted)).collect().rows()) if wanted else {}


def save_signatures(store: Store, signatures: Mapping[str, bytes]) -> None:
    store.append(SIGNATURES, pl.DataFrame(list(signatures.items()), schema=SIGNATURES.schema, orient="row"))

"""The checksums of a folder's files. A large file is hashed again only when its size or times have changed."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...domain.ids import file_id

ALWAYS_HASHED_BYTES = 1 << 20

Stamp = tuple[int, int, int]
"""Size, time of modification and time of change. No write leaves the last as it was."""


@dataclass(frozen=True)
class Checksum:
    digest: str
    stamp: Stamp


Manifest = dict[str, Checksum]
"""By path within the folder."""


def manifest_of(folder: Path) -> Manifest:
    """The files reach the disk first, since a power cut can leave zeros under an unchanged stamp."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for path in files:
        with path.open("rb+" if os.name == "nt" else "rb") as file:
            os.fsync(file.fileno())
    return {path.relative_to(folder).as_posix(): _checksum(path) for path in files}


def verified(folder: Path, manifest: Manifest) -> Manifest | None:
    """The manifest with its files' present stamps, or None if one has other bytes. A missing one raises `OSError`."""
    found = {}
    for name, kept in manifest.items():
        stamp = _stamp(folder / name)
        found[name] = kept if stamp == kept.stamp and stamp[0] > ALWAYS_HASHED_BYTES else _checksum(folder / name)
        if found[name].digest != kept.digest:
            return None
    return found


def _checksum(path: Path) -> Checksum:
    stamp = _stamp(path)
    return Checksum(file_id(path), stamp)


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns

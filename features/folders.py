"""Lists the photos under a folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..domain.errors import AffordexError

SUFFIXES = frozenset(".avif .bmp .gif .heic .heif .hif .jfif .jpe .jpeg .jpg .mpo .png .tif .tiff .webp".split())  # noqa: SIM905
# What operating systems and NAS boxes leave behind, besides names that start with a dot.
LITTER = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@eadir",
        "@recently-snapshot",
        "@recycle",
        "__macosx",
        "lost+found",
        "system volume information",
    }
)


@dataclass(frozen=True, slots=True)
class PhotoFile:
    path: str
    file_name: str
    """The path below the folder, with forward slashes."""
    size: int
    mtime_ns: int


def list_photos(photos: Path, suffixes: frozenset[str] = SUFFIXES) -> list[PhotoFile]:
    """Every photo at any depth, by name. `photos` may also be one file. A linked folder is entered once."""
    root = photos.expanduser().resolve()
    if root.is_file():
        return [_photo_file(str(root), root.name)]
    if not root.is_dir():
        raise AffordexError(f"There is no folder {photos}.")
    found, entered, linked = [], set(), []
    folders = [(str(root), "")]
    # Real folders go first, so that a link to one of them does not name its photos.
    while folders or linked:
        folder, prefix = (folders or linked).pop()
        status = Path(folder).stat()
        if (status.st_dev, status.st_ino) in entered:
            continue
        entered.add((status.st_dev, status.st_ino))
        for entry in _entries(folder, required=not prefix):
            name = entry.name.lower()
            if name.startswith(".") or name in LITTER:
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                (linked if entry.is_symlink() else folders).append((entry.path, f"{prefix}{entry.name}/"))
            elif name[name.rfind(".") :] in suffixes and (entry.is_symlink() or entry.is_file()):
                found.append(_photo_file(entry.path, prefix + entry.name))
    if not found:
        raise AffordexError(f"There is no photo under {photos}. Photos end in {', '.join(sorted(suffixes))}.")
    return sorted(found, key=lambda file: file.file_name)


def _entries(folder: str, required: bool) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        if required:
            raise AffordexError(f"The folder {folder} cannot be read: {error.strerror}.") from None
        return []


def _photo_file(path: str, file_name: str) -> PhotoFile:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        # A dead link is listed all the same, and fails with its cause when it is read.
        return PhotoFile(path, file_name, 0, 0)
    return PhotoFile(path, file_name, status.st_size, status.st_mtime_ns)

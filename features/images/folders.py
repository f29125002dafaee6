"""Lists the photos under a folder."""

import contextlib
import logging
import os
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import AffordexError
from ...domain.places import as_url, cache_root, is_remote, real_place
from ...storage.paths import is_file, located

log = logging.getLogger(__name__)

SUFFIXES = frozenset(".avif .bmp .gif .heic .heif .hif .jfif .jpe .jpeg .jpg .mpo .png .tif .tiff .webp".split())  # noqa: SIM905
STORE_SIGN = "catalogue/_delta_log"
# What operating systems and NAS boxes leave behind, besides names that start with a dot.
LITTER = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@eadir",
        "@recently-snapshot",
        "@recycle",
        "@transcode",
        "@__thumb",
        "__macosx",
        "lost+found",
        "network trash folder",
        "recycler",
        "system volume information",
        "temporary items",
    }
)


@dataclass(frozen=True, slots=True)
class PhotoFile:
    path: str
    file_name: str
    """The path below the folder, with forward slashes."""
    size: int
    mtime_ns: int
    """The second of its modification. The rest is a checksum of what else shows that the path has another file."""
    indistinct: bool = False
    """Its disk tells it from another listed file by name alone, so that a swap of the two would not show."""


def list_photos(photos: Path, suffixes: frozenset[str] = SUFFIXES) -> list[PhotoFile]:
    """Every photo at any depth, by name. `photos` may also be one file. A linked folder is entered once."""
    found = _in_bucket(photos, suffixes) if is_remote(photos) else _on_disk(photos, suffixes)
    if not found:
        raise AffordexError(f"There is no photo under {located(photos)}. Photos end in {', '.join(sorted(suffixes))}.")
    return sorted(found, key=lambda file: file.file_name)


def is_unmounted(photos: Path) -> bool:
    """The folder is gone, does not answer, or is empty, as a mount point is without its drive."""
    try:
        return not (is_remote(photos) or photos.is_file() or any(photos.iterdir()))
    except OSError:
        return True


def _in_bucket(photos: Path, suffixes: frozenset[str]) -> list[PhotoFile]:
    from ...storage import s3

    root, found = as_url(photos), []
    try:
        objects = list(s3.objects(root))
        stores = tuple(
            {name.partition(f"/{STORE_SIGN}/")[0] + "/" for name, *_ in objects if f"/{STORE_SIGN}/" in name}
        )
        for name, size, mtime_ns in objects:
            names = name.lower().split("/")
            if _is_photo(names[-1], suffixes) and not name.startswith(stores) and not any(map(_is_litter, names)):
                if "" in names:
                    log.warning("Skipped %r: a name with two slashes in a row is not a path.", f"{root}/{name}")
                else:
                    found.append(PhotoFile(f"{root}/{name}", name, size, mtime_ns))
        if not found and is_file(root) and (only := s3.head(root)):
            return [PhotoFile(root, photos.name, *only)]
    except OSError as error:
        raise AffordexError(f"The folder {root} cannot be read: {error.strerror}.") from None
    return found


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in LITTER


def _is_photo(name: str, suffixes: frozenset[str]) -> bool:
    return name[name.rfind(".") :] in suffixes


def _on_disk(photos: Path, suffixes: frozenset[str]) -> list[PhotoFile]:
    root = real_place(photos)
    if root != as_text(root):
        raise AffordexError(f"The path {as_text(root)} is not valid UTF-8. Give it another name.")
    if os.path.isfile(root):  # noqa: PTH113
        return _stamped({root: Path(root).name})
    found, entered, linked = {}, set(), []
    folders, cache = [(root, "")], cache_root()
    # Real folders go first, so that a link to one of them does not name its photos.
    while folders or linked:
        folder, prefix = (folders or linked).pop()
        if _is_own(folder, cache):
            continue
        for entry in _entries(folder, entered, required=not prefix):
            name = entry.name.lower()
            if _is_litter(name):
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                (linked if entry.is_symlink() else folders).append((entry.path, f"{prefix}{entry.name}/"))
            elif _is_photo(name, suffixes) and (entry.is_symlink() or entry.is_file()):
                found[entry.path] = prefix + entry.name
    return _stamped(found)


def _is_own(folder: str, cache: Path) -> bool:
    """A store or Affordex's cache, whose thumbnails and copies are no photos."""
    with contextlib.suppress(OSError):
        return os.path.isdir(f"{folder}/{STORE_SIGN}") or os.path.samefile(folder, cache)  # noqa: PTH112, PTH121
    return False


def as_text(path: str) -> str:
    """A path that a table can hold: bytes that are not UTF-8 are spelled as escapes."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def _entries(folder: str, entered: set[tuple[int, int]], required: bool) -> list[os.DirEntry[str]]:
    try:
        status = Path(folder).stat()
        if (status.st_dev, status.st_ino) in entered:
            return []
        entered.add((status.st_dev, status.st_ino))
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        if not required:
            log.warning("Skipped the folder %r: %s.", as_text(folder), error.strerror)
            return []
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            raise AffordexError(f"There is no folder {folder}.") from None
        raise AffordexError(f"The folder {folder} cannot be read: {error.strerror}.") from None


def _stamped(names: dict[str, str]) -> list[PhotoFile]:
    """A rename or a copy may keep the time of modification, but not the time of change.

    Files of one size and time are told apart by their inodes too. Others are not, since network disks number their
    files anew at each mount.
    """
    statuses, files = {path: _status(path) for path in names}, []
    alike = Counter(status[:2] for status in statuses.values())
    for path, (size, modified, changed, inode) in statuses.items():
        has_twin = alike[size, modified] > 1
        stamp = modified // 10**9 * 10**9 + zlib.crc32(b"%d %d %d" % (modified, changed, has_twin and inode)) % 10**9
        # FAT, SSHFS and mounted buckets keep no time of change, and repeat their coarse time of modification for it.
        indistinct = has_twin and changed == modified and changed % 10**7 == 0
        files.append(PhotoFile(as_text(path), as_text(names[path]), size, stamp, indistinct))
    return files


def _status(path: str) -> tuple[int, int, int, int]:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        # A dead link is listed all the same, and fails with its cause when it is read.
        return 0, 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

"""The folder for what is converted or computed once a machine, and may be deleted."""

import contextlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec
from filelock import FileLock

from ...domain.files import atomic
from ...domain.places import cache_root
from .manifests import Manifest, manifest_of, verified

log = logging.getLogger(__name__)


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`, as `fill` left it. If it is missing or damaged, one process makes it, whole."""
    folder = cache_root() / name
    if not _is_whole(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{name}.lock")):
            if not _is_whole(folder):
                if folder.exists():
                    log.warning("%s is damaged or has no checksums, so it is made again.", folder)
                    shutil.rmtree(folder)
                with atomic(folder) as draft:
                    draft.mkdir()
                    fill(draft)
                    _save(folder, manifest_of(draft))
    return folder


def whole_folders(pattern: str) -> list[Path]:
    """Those that `cached_folder` has made, without the damaged ones."""
    return [folder for folder in cache_root().glob(pattern) if _is_whole(folder)]


def copy_cached(folder: Path, root: Path) -> None:
    """Puts one of this cache's folders in the cache at `root`, with the checksums by which it is verified there."""
    shutil.copytree(folder, root / folder.name)
    shutil.copyfile(_manifest_file(folder), _manifest_file(root / folder.name))


def working_folder(name: str) -> Path:
    """A folder in the cache for files that change, such as locks and settings."""
    folder = cache_root() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _is_whole(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    try:
        kept = msgspec.json.decode(_manifest_file(folder).read_bytes(), type=Manifest)
        found = verified(folder, kept)
    except (OSError, msgspec.MsgspecError):
        return False
    if found is not None and found != kept:
        with contextlib.suppress(OSError):
            _save(folder, found)
    return found is not None


def _save(folder: Path, manifest: Manifest) -> None:
    with atomic(_manifest_file(folder)) as draft:
        draft.write_bytes(msgspec.json.encode(manifest))


def _manifest_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.manifest")

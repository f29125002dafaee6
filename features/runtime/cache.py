"""The folder for what is converted or computed once a machine, and may be deleted."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ...domain.files import atomic
from ...domain.places import cache_root


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`. If there is none, one process calls `fill`, and the folder appears whole."""
    root = cache_root()
    folder = root / name
    if not folder.exists():
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not folder.exists():
                with atomic(folder) as draft:
                    draft.mkdir()
                    fill(draft)
    return folder

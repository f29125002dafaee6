"""The files that a FILE, FOLDER or GLOB stands for."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from ...domain.errors import AffordexError
from ..images.folders import LITTER


def matches(source: str | Path) -> list[Path]:
    """The path itself if it exists, whatever characters it has. Else what it matches as a glob."""
    path = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises for a name like ~labels.json)
    found = [path] if path and os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    if not found:
        raise AffordexError(f"No file or folder matches {str(source)!r}.")
    return [Path(name) for name in found]


def files_under(folder: Path) -> Iterator[Path]:
    """In a stable order, without hidden and system files. Links are followed, but never in a loop."""
    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_own, folders))
        yield from (here / name for name in sorted(filter(_is_own, names)))


def _is_own(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in LITTER


def _raise(error: OSError) -> None:
    raise error

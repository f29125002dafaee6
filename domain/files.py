"""Atomic writes: a reader sees all of a file or folder, or none of it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields where to write a file or make a folder, which then moves to `path`. Other files in a folder there stay."""
    path.parent.mkdir(parents=True, exist_ok=True)
    merge = path.is_dir()
    scratch = Path(tempfile.mkdtemp(prefix=".affordex-", dir=path if merge else path.parent))
    try:
        yield (draft := scratch / path.name)
        for part in list(draft.iterdir()) if merge and draft.is_dir() else [draft]:
            part.replace(path if part == draft else path / part.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)

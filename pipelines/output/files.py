"""Files for the user: refused early where they would replace something, and never left half written."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...domain.errors import AffordexError
from ...domain.places import require_local
from ...features.labels.places import accessing
from ...store.tables import Store


def check_output(out: str | Path, store: Store, overwrite: bool, folder: bool = False) -> Path:
    """The absolute path, if a file, or a `folder` of files, may go there."""
    require_local(out)
    path = Path(out).expanduser().resolve()
    with accessing(path):
        if path.is_relative_to(store.root):
            raise AffordexError(f"{out} is inside the store. Choose a place outside it.")
        if path.exists() and not (path.is_dir() if folder else path.is_file()):
            raise AffordexError(f"{out} exists, and is not a {'folder' if folder else 'file'}. Choose another name.")
        if path.exists() and not overwrite and (not folder or any(path.iterdir())):
            state = "is not empty" if folder else "exists"
            raise AffordexError(f"{out} {state}. Choose another name, or add --overwrite.")
    return path


@contextmanager
def writing(out: Path) -> Iterator[Path]:
    """Yields where to write a file or make a folder, which moves to `out` when whole. Other files in `out` stay."""
    with accessing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        merge = out.is_dir()
        scratch = Path(tempfile.mkdtemp(prefix=".affordex-", dir=out if merge else out.parent))
        try:
            yield (draft := scratch / out.name)
            for part in list(draft.iterdir()) if merge else [draft]:
                part.replace(out / part.name if merge else out)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

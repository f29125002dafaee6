"""Files for the user: refused early where they would replace something, and never left half written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...domain.errors import AffordexError
from ...domain.files import atomic
from ...domain.places import require_local
from ...features.labels.places import accessing
from ...store.tables import Store

SEARCHED_BYTES = 1 << 16
"""At each end of a file, where formats keep their metadata."""


def check_output(
    out: str | Path, store: Store | None, overwrite: bool, folder: bool = False, mark: str | None = None
) -> Path:
    """The absolute path, if a file, or a `folder` of files, may go there.

    `mark` is a text in the metadata of every output of this kind. An earlier one is replaced without `overwrite`.
    """
    require_local(out)
    path = Path(out).expanduser().resolve()
    with accessing(path):
        if store and path.is_relative_to(str(store.root)):
            raise AffordexError(f"{out} is inside the store. Choose a place outside it.")
        if path.exists() and not (path.is_dir() if folder else path.is_file()):
            raise AffordexError(f"{out} exists, and is not a {'folder' if folder else 'file'}. Choose another name.")
        if path.exists() and not overwrite and (any(path.iterdir()) if folder else not _has_mark(path, mark)):
            state = "is not empty" if folder else "exists, and is no earlier output of this kind" if mark else "exists"
            raise AffordexError(f"{out} {state}. Choose another name, or add --overwrite.")
    return path


def _has_mark(path: Path, mark: str | None) -> bool:
    if not mark:
        return False
    with path.open("rb") as file:
        head = file.read(SEARCHED_BYTES)
        file.seek(max(path.stat().st_size - SEARCHED_BYTES, 0))
        return mark.encode() in head or mark.encode() in file.read()


@contextmanager
def writing(out: Path) -> Iterator[Path]:
    """As `atomic`, with the operating system's refusals as messages."""
    with accessing(out), atomic(out) as draft:
        yield draft

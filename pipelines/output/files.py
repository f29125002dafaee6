"""Files for the user: refused early where they would replace something, and never left half written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...domain.errors import AffordexError
from ...domain.files import atomic
from ...domain.places import require_local
from ...features.labels.places import accessing
from ...store.tables import Store


def check_output(out: str | Path, store: Store, overwrite: bool, folder: bool = False) -> Path:
    """The absolute path, if a file, or a `folder` of files, may go there."""
    require_local(out)
    path = Path(out).expanduser().resolve()
    with accessing(path):
        if path.is_relative_to(str(store.root)):
            raise AffordexError(f"{out} is inside the store. Choose a place outside it.")
        if path.exists() and not (path.is_dir() if folder else path.is_file()):
            raise AffordexError(f"{out} exists, and is not a {'folder' if folder else 'file'}. Choose another name.")
        if path.exists() and not overwrite and (not folder or any(path.iterdir())):
            state = "is not empty" if folder else "exists"
            raise AffordexError(f"{out} {state}. Choose another name, or add --overwrite.")
    return path


@contextmanager
def writing(out: Path) -> Iterator[Path]:
    """As `atomic`, with the operating system's refusals as messages."""
    with accessing(out), atomic(out) as draft:
        yield draft

"""Label files in and out. Nothing here knows the store."""

from pathlib import Path

from ...domain.errors import AffordexError
from .formats import recognise
from .other_formats import refuse_other_formats
from .places import accessing
from .sources import matches
from .tables import Labels
from .writers import write_labels

__all__ = ["Labels", "read_labels", "write_labels"]


def read_labels(source: str | Path, photos: Path | None = None) -> Labels:
    """The labels in a file, a folder or a glob, in whichever format they are.

    `photos` is the folder of photos, which YOLO labels need if they lie apart from them.
    """
    with accessing(Path(source)):
        format_, files = recognise(matches(source))
        try:
            return format_.read(files, photos)
        except AffordexError:
            refuse_other_formats(files)
            raise

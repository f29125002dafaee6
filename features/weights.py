"""Where a model's weights are, and what identifies them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..domain.errors import AffordexError
from ..domain.ids import file_id, fingerprint

Loaded = TypeVar("Loaded")


def weights_id(source: str) -> str:
    """A hub name stands for itself. A local file or folder is known by its content, so it may move."""
    path = Path(source)
    if not path.is_absolute():
        return source
    if not path.exists():
        raise AffordexError(f"The model {source} is not there any more.")
    files = [path] if path.is_file() else sorted(file for file in path.iterdir() if file.is_file())
    return f"local@{fingerprint([file_id(file) for file in files])}"


def load_weights(name: str, load: Callable[[str, bool], Loaded]) -> Loaded:
    """Calls `load(source, offline)`: from `AFFORDEX_MODELS/name`, else from disk alone, else with a download."""
    folder = os.environ.get("AFFORDEX_MODELS")
    source = str(Path(folder, name)) if folder and Path(folder, name).is_dir() else name
    try:
        try:
            return load(source, True)
        except OSError:
            return load(source, False)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise AffordexError(
            f"The model {name} could not be loaded or downloaded ({cause}). Check its name, or copy its files "
            f"to FOLDER/{name} and set AFFORDEX_MODELS=FOLDER."
        ) from error

"""Where a model's weights are, and what identifies them."""

import contextlib
import json
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ...domain.errors import AffordexError
from ...domain.ids import file_id, fingerprint
from ...domain.places import cache_root
from .cache import cached_folder, whole_folders
from .manifests import ALWAYS_HASHED_BYTES

log = logging.getLogger(__name__)

Loaded = TypeVar("Loaded")

# Notes, logs and pictures in a model's folder may change without making it another model.
MODEL_FILES = (".json", ".safetensors", ".bin", ".pt", ".pth", ".npz", ".model", ".txt", ".xml", ".onnx", ".yaml")
LOCAL = "local@"
# A published folder may hold the same weights in several forms. The libraries read the first of these that it has.
CHECKPOINTS = ("open_clip_model.safetensors", "model*.safetensors", "*pytorch_model*.bin", "*.safetensors", "*.pt")


def local_path(source: str) -> Path | None:
    """The absolute path of a file or folder, or None for a name that a hub may know."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111  Path.expanduser raises for an unknown user
    if source and os.path.exists(path):  # noqa: PTH110  Path.exists raises for a name that is too long
        return Path(os.path.abspath(path))  # noqa: PTH100  A hub's cache links names to files without a suffix
    if source.startswith((".", "~")) or path.is_absolute():
        raise _not_there(source)
    return None


def local_file(source: str) -> Path:
    if not (path := local_path(source)) or not path.is_file():
        raise _not_there(source)
    return path


def local_id(paths: Iterable[Path]) -> str:
    """Files and folders are known by their content, so they may move."""
    files = []
    for path in paths:
        inside = sorted(path.glob("[!.]*")) if path.is_dir() else None
        files += [path] if inside is None else [file for file in inside if file.suffix in MODEL_FILES]
    try:
        return f"{LOCAL}{fingerprint([_digest(file) for file in files])}"
    except OSError as error:
        raise AffordexError(f"The model file {error.filename} cannot be read: {error.strerror}.") from None


def load_weights(name: str, load: Callable[[str, bool], Loaded]) -> Loaded:
    """Calls `load(source, offline)`: from `AFFORDEX_MODELS/name`, else from disk alone, else with a download."""
    folder = os.environ.get("AFFORDEX_MODELS")
    copy = Path(folder, name).expanduser().absolute() if folder else None
    source = str(copy) if copy and copy.exists() else name
    local = Path(source).is_absolute()
    try:
        if not local:
            _drop_damaged_downloads(name)
        try:
            loaded = load(source, True)
        except (OSError, ValueError):
            if local:
                raise
            loaded = load(source, False)
        if not Path(name).is_absolute():
            # A cache that cannot be written to must still serve.
            with contextlib.suppress(OSError):
                _require_as_first_loaded(name, Path(source) if local else _download_folder(name))
        return loaded
    except AffordexError:
        raise
    except Exception as error:
        if local:
            raise AffordexError(f"The model {source} could not be loaded ({cause_of(error)}).") from error
        raise AffordexError(
            f"The model {name} could not be loaded or downloaded ({cause_of(error)}). Check its name, or copy it "
            f"to FOLDER/{name} and set AFFORDEX_MODELS=FOLDER."
        ) from error


def named_weights() -> dict[str, str]:
    """A digest for each file of published weights that was loaded with this cache, by `NAME:FILE`."""
    return _notes("weights")


def note_repository(tag: str, repository: str) -> None:
    """Looking a tag up in open_clip would import torch, so the cache remembers where it is published."""
    with contextlib.suppress(OSError):
        _first_noted("repository", tag, repository)


def repositories() -> dict[str, str]:
    """By open_clip's `ARCHITECTURE/TAG`, for those that were loaded with this cache."""
    return _notes("repository")


def cause_of(error: BaseException) -> str:
    """A library's error, short enough to stand in one message."""
    words = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    return words if len(words) <= 200 else f"{words[:200]}..."


def _require_as_first_loaded(name: str, place: Path) -> None:
    """Features and prepared networks are known by the name alone, so it must keep its meaning."""
    forms = (sorted(file for file in place.glob(form) if not file.name.startswith(".")) for form in CHECKPOINTS)
    for file in [place] if place.is_file() else next(filter(None, forms), []):
        # The same weights have other bytes in another form, so only files of one name are compared.
        if _first_noted("weights", f"{name}:{file.name}", digest := _digest(file)) != digest:
            raise AffordexError(
                f"{file} is not the file of weights that {name} has stood for so far. Put that one back, or give "
                "these weights by their path. To start anew with them, use a new store and another AFFORDEX_CACHE."
            )


def _first_noted(kind: str, key: str, value: str) -> str:
    note = json.dumps([key, value])
    folder = cached_folder(f"{kind}-{fingerprint(key)}", lambda empty: (empty / "named.json").write_text(note))
    return json.loads((folder / "named.json").read_bytes())[1]


def _notes(kind: str) -> dict[str, str]:
    notes = []
    for folder in whole_folders(f"{kind}-*"):
        # Another process may be making it again.
        with contextlib.suppress(OSError):
            notes.append(json.loads((folder / "named.json").read_bytes()))
    return dict(notes)


def _download_folder(name: str) -> Path:
    """In the hub's cache, or else where Ultralytics' models are kept."""
    if (branch := _hub_folder(name) / "refs/main").is_file():
        return _hub_folder(name) / "snapshots" / branch.read_text().strip()
    return cache_root() / f"ultralytics-{name}"


def _hub_folder(name: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")


def _drop_damaged_downloads(name: str) -> None:
    """The hub's cache names weights by their SHA-256, and never checks them again. One that is gone is fetched anew."""
    for blob in (_hub_folder(name) / "blobs").glob("[0-9a-f]" * 64):
        if not blob.name.startswith(_digest(blob)):
            log.warning("A file of the model %s is damaged, so it is downloaded again.", name)
            blob.unlink(missing_ok=True)


def _not_there(source: str) -> AffordexError:
    return AffordexError(f"There is no model at {source}. If it has moved, build again and name its new place.")


def _digest(file: Path) -> str:
    facts = file.stat()
    if facts.st_size <= ALWAYS_HASHED_BYTES:
        return file_id(file)
    # A copy can keep the modification time of the file that it replaces, but not the time of change.
    stamp = fingerprint(str(file.resolve()), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
    return (cached_folder(f"digest-{stamp}", lambda empty: (empty / "id").write_text(file_id(file))) / "id").read_text()

"""What a YOLO data set holds: class names, and photos with their label files. No split is lost or taken for empty."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .places import error_at
from .yolo_files import Pairing, absolute, holds_rows, label_file, locate, swap, texts_under
from .yolo_settings import Settings, read_settings

log = logging.getLogger(__name__)

ROBOFLOW_VAL = "../valid/images"
"""Roboflow names all three splits, whichever the project has."""


@dataclass(frozen=True)
class Dataset:
    names: dict[int, str]
    has_keypoints: bool
    photos: dict[Path, Path]
    """Each photo, present or not, with the label file that it would have. Paths are absolute."""
    unlabelled: set[Path]
    """The photos of a test split, or of a folder outside any split, that has no label file at all."""
    root: Path
    """The folder that holds the settings and all the splits."""


def read_dataset(path: Path, photos: Path | None, apart: Sequence[Path] = ()) -> Dataset:
    """`photos` is searched for splits that have no photos of their own. The folders `apart` have their own names."""
    settings, home, pairing = read_settings(path), absolute(path).parent, Pairing(photos)
    if settings.splits:
        parts, folders = _splits(settings, path, pairing)
    else:
        folders = [swap(home, "labels", "images") if home.name == "labels" else home]
        parts = _folders(pairing.in_folder(folders[0]), [absolute(folder) for folder in apart])
    found = {photo: label for part in parts.values() for photo, label in part.items()}
    bare = {name: part for name, part in parts.items() if not _has_labels(part)}
    for name, part in bare.items():
        example = next(iter(part))
        cause = f"no photo here has a label file, as {label_file(example)} would be for {example.name}."
        if len(bare) == len(parts) or (settings.splits and name.lower() != "test"):
            raise error_at(
                path, name, f"{cause} Put the files there, as YOLO's rows of fractions, or remove the split."
            )
        log.warning("%s, %s: %s These photos are not judged.", path, name, cause)
    if not found and not apart:
        raise error_at(path, ", ".join(settings.splits) or "its folder", "this leads to no photos or label files.")
    labelled = {photo for name, part in parts.items() if name not in bare for photo in part}
    root = Path(os.path.commonpath([home, *folders]))
    return Dataset(settings.names, settings.has_keypoints, found, set(found) - labelled, root)


def _splits(settings: Settings, path: Path, pairing: Pairing) -> tuple[dict[str, dict[Path, Path]], list[Path]]:
    """The photos of each split that has some, and the folders that hold them."""
    home = absolute(path).parent
    parts: dict[str, dict[Path, Path]] = {}
    folders, absent, bare = [], [], []
    for split, entries in settings.splits.items():
        for entry in entries:
            place = locate(entry, [home / settings.base, home])
            if place is not None and place.is_file():
                found = pairing.listed(place)
                folders += {photo.parent for photo in found if photo.exists()}
            else:
                found = pairing.in_folder(place) if place else {}
                folders += [place] if place else []
            if found:
                parts.setdefault(split, {}).update(found)
                bare += [] if _has_labels(found) else [(split, entry)]
            else:
                absent.append((split, entry))
    claimed = {label for part in parts.values() for label in part.values()}
    if absent:
        _account_for(absent, claimed, path)
    # One of a split's folders may hold only backgrounds, or have its label files where they are not looked for.
    for split, entry in bare:
        if _has_labels(parts[split]) and (stray := _stray(claimed, path)):
            cause = f"no photo at {entry!r} has a label file, and the labels in {stray.parent} belong to no split."
            raise error_at(path, split, f"{cause} Move them, or give one of those photos an empty label file.")
    return parts, folders


def _account_for(absent: list[tuple[str, str]], claimed: set[Path], path: Path) -> None:
    """Like Ultralytics, does without any split but `val`, unless stray label files suggest a misspelt path."""
    stray = _stray(claimed, path)
    for split, entry in absent:
        cause = f"there are no photos or label files at {entry!r}."
        if stray or not claimed or (split == "val" and entry != ROBOFLOW_VAL):
            hint = f" The labels in {stray.parent} belong to no split." if stray else ""
            raise error_at(path, split, f"{cause}{hint} Correct the path, or remove the split.")
    for split, entry in absent:
        log.warning("%s, %s: there is nothing at %r, so the split is left out.", path, split, entry)


def _stray(claimed: set[Path], path: Path) -> Path | None:
    """A label file under the settings' folder that no split has."""
    return next((file for file in texts_under(absolute(path).parent) if file not in claimed and holds_rows(file)), None)


def _folders(found: dict[Path, Path], apart: Sequence[Path]) -> dict[str, dict[Path, Path]]:
    parts: dict[str, dict[Path, Path]] = {}
    for photo, label in found.items():
        if not any(label.is_relative_to(folder) for folder in apart):
            parts.setdefault(str(photo.parent), {})[photo] = label
    return parts


def _has_labels(part: dict[Path, Path]) -> bool:
    """Label files that fit none of the photos that are there do not count."""
    present = [label for photo, label in part.items() if photo.exists()]
    return any(label.exists() for label in present or part.values())

"""Finds photos where data sets usually keep them: near their label files."""

import os
from collections.abc import Iterable
from pathlib import Path

_PLACES = (".", "images", "../JPEGImages", "../images")


def photo_near(label_file: Path, names: Iterable[str]) -> Path | None:
    """The first of the names that is a file in one of the usual places."""
    paths = (os.path.normpath(label_file.absolute().parent / place / name) for name in names for place in _PLACES)
    return next((Path(path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113 (never raises)


def tell_apart(entries: Iterable[tuple[Path, str]]) -> dict[Path, dict[str, str]]:
    """For each label file, longer names for its photos whose name another file uses for another photo.

    `entries` are label files, each with the name of a photo in it.
    """
    users: dict[str, list[Path]] = {}
    for path, name in entries:
        users.setdefault(name, []).append(path)
    renamed: dict[Path, dict[str, str]] = {}
    for name, paths in users.items():
        found = {path: photo for path in paths if len(paths) > 1 and (photo := photo_near(path, [name]))}
        if len(set(found.values())) > 1:
            root = os.path.commonpath(list(found.values()))
            for path, photo in found.items():
                renamed.setdefault(path, {})[name] = photo.relative_to(root).as_posix()
    return renamed

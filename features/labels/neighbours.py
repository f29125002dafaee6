"""Finds photos, and their sizes, where data sets usually keep them: near their label files."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ..images.files import BadPhoto, open_image, opened, size_upright
from ..images.folders import SUFFIXES
from .file_names import before_upload, plain_name

_PLACES = (".", "images", "data", "../JPEGImages", "../images")


def photo_near(label_file: Path, names: Iterable[str]) -> Path | None:
    """The first of the names that is a file in one of the usual places."""
    # COCO and CVAT name a subset's file `instances_SUBSET.json`, and its folder `SUBSET`.
    subset = label_file.stem.partition("_")[2]
    places = (*_PLACES, f"../images/{subset}", f"../{subset}") if subset else _PLACES
    paths = (os.path.normpath(label_file.absolute().parent / place / name) for name in names for place in places)
    return next((Path(path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113 (never raises)


def size_of(name: str, label_file: Path, photos: Path | None) -> tuple[int, int] | None:
    """The size of the photo with the longest end of the name: in `photos`, else near the label file."""
    parts = name.strip("/").split("/")
    ends = [*("/".join(parts[start:]) for start in range(len(parts))), before_upload(parts[-1])]
    given = (photos / end for end in ends) if photos else ()
    photo = next(filter(os.path.isfile, given), None) or photo_near(label_file, ends)
    return upright_size(photo) if photo else None


def upright_size(path: Path) -> tuple[int, int] | None:
    """Width and height after EXIF rotation, or None for a file that is absent or no photo."""
    try:
        with opened(path) as file:
            return size_upright(open_image(file))
    except BadPhoto:
        return None


def photo_name(written: str, label_file: Path) -> str:
    """The photo of a label file that is about one photo, and has `written` as its name.

    That goes stale when files are renamed, so a photo that is named as the label file comes first.
    """
    photo = PurePosixPath(plain_name(written))
    suffixed = photo.suffix.lower() in SUFFIXES
    if suffixed and photo.stem == label_file.stem:
        mirrored = photo.parent.parts == label_file.parent.parts[-len(photo.parent.parts) :]
        return str(photo) if mirrored and not photo.is_absolute() else photo.name
    suffixes = [photo.suffix] if suffixed else [".jpg", ".JPG", ".JPEG", *sorted(SUFFIXES)]
    if found := photo_near(label_file, [label_file.stem + suffix for suffix in suffixes]):
        return found.name
    return photo.name if suffixed else f"{photo.name or label_file.stem}.jpg"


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

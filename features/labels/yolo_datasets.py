"""What a YOLO data.yaml describes: class names, and photos with their label files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from ...domain.errors import AffordexError
from ..images.folders import SUFFIXES
from .places import error_at, read_text
from .sources import files_under

SPLITS = ("train", "val", "valid", "validation", "test", "minival")


@dataclass(frozen=True)
class Dataset:
    names: dict[int, str]
    has_keypoints: bool
    photos: dict[Path, Path]
    """Each photo, present or not, with the label file that it would have. Paths are absolute."""
    root: Path
    """The folder that holds data.yaml and all the splits."""


def label_file(photo: Path) -> Path:
    """Under `labels` in place of the last `images` folder, or else beside the photo."""
    return _swap(photo.parent, "images", "labels") / f"{photo.stem}.txt"


def read_dataset(path: Path, photos: Path | None) -> Dataset:
    """`photos` is searched for the splits that have label files and no photos of their own."""
    settings, home = _settings(path), _absolute(path).parent
    names = _names(settings, path)
    found: dict[Path, Path] = {}
    folders = [home]
    for split in SPLITS:
        entries = settings.get(split) or []
        for entry in entries if isinstance(entries, list) else [entries]:
            place = _locate(str(entry), [home / str(settings.get("path") or "."), home])
            if place is not None and place.is_file():
                listed = list(_listed(place))
                found |= {photo: label_file(photo) for photo in listed}
                folders += {photo.parent for photo in listed if photo.exists()}
            elif place is not None:
                found |= _in_folder(place, photos)
                folders.append(place)
    if not found:
        raise error_at(path, "train, val and test", "none of these leads to photos or label files.")
    return Dataset(names, "kpt_shape" in settings, found, Path(os.path.commonpath(folders)))


def _settings(path: Path) -> dict[str, Any]:
    try:
        # With no typing, classes named `no`, `on` or `007` keep their names.
        settings = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"this is not valid YAML: {getattr(error, 'problem', error)}."
        raise error_at(path, f"line {mark.line + 1}" if mark else "top level", cause) from None
    if not isinstance(settings, dict):
        raise error_at(path, "top level", "a YOLO data.yaml has the keys train, val and names.")
    return {key: value for key, value in settings.items() if value not in ("", "~", "null")}


def _names(settings: dict[str, Any], path: Path) -> dict[int, str]:
    names, count = settings.get("names"), str(settings.get("nc", ""))
    if names is None and count.isdecimal() and int(count) <= 100_000:
        names = [f"class_{index}" for index in range(int(count))]
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(key.isdecimal() and isinstance(names[key], str) for key in names):
        raise error_at(path, "names", "give the class names as a list, or as a map from numbers to names.")
    if count.isdecimal() and int(count) != len(names):
        raise error_at(path, "nc", f"it says {count} classes, and names has {len(names)}.")
    return dict(sorted((int(key), name) for key, name in names.items()))


def _absolute(path: Path) -> Path:
    """Links stay as they are, since a linked photo's labels lie by the link."""
    return Path(os.path.normpath(path.absolute()))


def _swap(folder: Path, old: str, new: str) -> Path:
    before, found, after = f"{folder.as_posix()}/".rpartition(f"/{old}/")
    return Path(f"{before}/{new}/{after}") if found else folder


def _guesses(entry: str, bases: list[Path]) -> Iterator[Path]:
    """The path as written, then ever shorter ends of it: exports keep `../` and the paths of other machines."""
    parts = PureWindowsPath(entry).parts
    yield from (_absolute(base / entry.replace("\\", "/")) for base in bases)
    for start in range(1, len(parts)):
        # The `images` of a split that is absent is not the data set's own `images`.
        if parts[start - 1] not in SPLITS:
            yield from (_absolute(base.joinpath(*parts[start:])) for base in bases)


def _locate(entry: str, bases: list[Path]) -> Path | None:
    places = _guesses(entry, bases)
    return next((place for place in places if place.exists() or _swap(place, "images", "labels").is_dir()), None)


def _listed(listing: Path) -> Iterator[Path]:
    for line in filter(None, map(str.strip, read_text(listing).splitlines())):
        guesses = list(_guesses(line, [listing.parent]))
        yield next((photo for photo in guesses if photo.exists() or label_file(photo).exists()), guesses[0])


def _in_folder(folder: Path, photos: Path | None) -> dict[Path, Path]:
    found = {photo: label_file(photo) for photo in _photos_under(folder)}
    labels, paired = _swap(folder, "images", "labels"), set(found.values())
    texts = [file for file in files_under(labels) if file.suffix == ".txt"] if labels.is_dir() else []
    alone = [file for file in texts if file not in paired and file.name != "classes.txt"]
    if labels == folder:
        # Among photos, a text file on its own may be anything.
        alone = [file for file in alone if "labels" in file.relative_to(folder).parts or not found]
    elsewhere: dict[str, list[Path]] = {}
    for photo in _photos_under(_absolute(photos)) if photos and not found else []:
        elsewhere.setdefault(photo.stem, []).append(photo)
    for file in alone:
        expected = _swap(file.parent, "labels", "images") / f"{file.stem}.jpg"
        found[_nearest(expected, elsewhere.get(file.stem, []), file)] = file
    return found


def _photos_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix.lower() in SUFFIXES] if folder.is_dir() else []


def _nearest(expected: Path, namesakes: list[Path], label: Path) -> Path:
    """The namesake that shares most folder names with the expected path."""
    shared = {photo: len(set(photo.parent.parts) & set(expected.parent.parts)) for photo in namesakes}
    most = max(shared.values(), default=0)
    best = [photo for photo in namesakes if shared[photo] == most]
    if len(best) > 1:
        raise AffordexError(f"{label} fits both {best[0]} and {best[1]}. Put its photo in {expected.parent}.")
    return best[0] if best else expected

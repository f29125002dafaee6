"""Pairs a YOLO data set's photos with their label files. Paths are absolute, and a photo or its file may be absent."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from ...domain.errors import AffordexError
from ..images.folders import SUFFIXES
from .file_names import Namesakes, before_upload, folded
from .places import opening, read_text
from .sources import files_under
from .yolo_settings import SPLITS, is_name_list

_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+\d.eE]+){4}")


def label_file(photo: Path) -> Path:
    """Ultralytics' place for it: under `labels` in place of the last `images` folder, or else beside the photo."""
    return swap(photo.parent, "images", "labels") / f"{photo.stem}.txt"


def holds_rows(file: Path) -> bool:
    return _ROW.match(opening(file)) is not None


def texts_under(folder: Path) -> Iterator[Path]:
    return (file for file in files_under(folder) if file.suffix.lower() == ".txt")


def absolute(path: Path) -> Path:
    """Links stay as they are, since a linked photo's labels lie by the link."""
    return Path(os.path.normpath(path.absolute()))


def swap(folder: Path, old: str, new: str) -> Path:
    before, found, after = f"{folder.as_posix()}/".rpartition(f"/{old}/")
    return Path(f"{before}/{new}/{after}") if found else folder


def locate(entry: str, bases: list[Path]) -> Path | None:
    """A split's folder or list."""
    places = _guesses(entry, bases)
    return next((place for place in places if place.exists() or swap(place, "images", "labels").is_dir()), None)


class Pairing:
    """`photos` is searched for the label files that have no photo where the data set keeps them."""

    def __init__(self, photos: Path | None) -> None:
        self._photos = photos

    def listed(self, listing: Path) -> dict[Path, Path]:
        found = {}
        for line in filter(None, map(str.strip, read_text(listing).splitlines())):
            guesses = list(_guesses(line, [listing.parent]))
            photo = next((photo for photo in guesses if photo.exists() or _label_of(photo).exists()), guesses[0])
            found[photo] = _label_of(photo)
        if any(photo.exists() for photo in found):
            return found
        return {self._elsewhere(photo, label): label for photo, label in found.items()}

    def in_folder(self, folder: Path) -> dict[Path, Path]:
        found = {photo: _label_of(photo) for photo in _photos_under(folder)}
        labels, paired = swap(folder, "images", "labels"), set(found.values())
        labels = labels if labels.is_dir() else folder
        texts = texts_under(labels) if labels.is_dir() else []
        alone = [file for file in texts if file not in paired and not is_name_list(file)]
        if labels == folder:
            # Among photos, a text file on its own may be anything.
            alone = [file for file in alone if holds_rows(file) or not file.stat().st_size]
        waiting = {folded(str(label)): photo for photo, label in found.items() if alone and not label.exists()}
        has_photos = bool(found)
        for file in alone:
            expected = swap(file.parent, "labels", "images") / f"{file.stem}.jpg"
            # Scripts may keep the photo's extension, as in `a.png.txt`.
            bare = file.with_stem(Path(file.stem).stem) if Path(file.stem).suffix.lower() in SUFFIXES else file
            spellings = (folded(name) for name in (str(file), str(bare), before_upload(file.as_posix())))
            photo = next((waiting.pop(name) for name in spellings if name in waiting), None)
            found[photo or (expected if has_photos else self._elsewhere(expected, file))] = file
        return found

    @functools.cached_property
    def _by_stem(self) -> Namesakes[Path]:
        photos = _photos_under(absolute(self._photos)) if self._photos else []
        return Namesakes((folded(photo.stem), photo) for photo in photos)

    def _elsewhere(self, expected: Path, label: Path) -> Path:
        """The namesake that shares most folder names with the expected path."""
        namesakes = self._by_stem.of(folded(expected.stem))
        shared = {photo: len(set(photo.parent.parts) & set(expected.parent.parts)) for photo in namesakes}
        most = max(shared.values(), default=0)
        best = [photo for photo in namesakes if shared[photo] == most]
        if len(best) > 1:
            raise AffordexError(f"{label} fits both {best[0]} and {best[1]}. Put its photo in {expected.parent}.")
        return best[0] if best else expected


def _label_of(photo: Path) -> Path:
    """LabelImg keeps it beside the photo even in a folder named `images`, and Darknet has a place for VOC's layout."""
    usual = label_file(photo)
    places = (usual, photo.with_name(usual.name), swap(photo.parent, "JPEGImages", "labels") / usual.name)
    return next((place for place in places if place.exists()), usual)


def _guesses(entry: str, bases: list[Path]) -> Iterator[Path]:
    """The path as written, then ever shorter ends of it: exports keep `../` and the paths of other machines."""
    parts = PureWindowsPath(entry).parts
    yield from (absolute(base / entry.replace("\\", "/")) for base in bases)
    for start in range(1, len(parts)):
        # The `images` of a split that is absent is not the data set's own `images`.
        if parts[start - 1] not in SPLITS:
            yield from (absolute(base.joinpath(*parts[start:])) for base in bases)


def _photos_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix.lower() in SUFFIXES] if folder.is_dir() else []

"""Finds the photos that labels or results name, though the names were written on another machine."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ...domain.errors import AffordexError
from ...features.labels.file_names import Namesakes, folded, plain_name

_FOREIGN = re.compile(r"^/|^[a-z][a-z0-9+.-]*:/|(^|/)upload/\d+/")
SPLIT = re.compile(r"(train|val|valid|validation|test)[\d_-]*")


class _Photo(NamedTuple):
    path: str
    folders: list[str]
    """The innermost first."""
    depth: int
    """How many of them lie below the folder that was built."""


def respelled(names: Iterable[str], photos: Sequence[tuple[str, str]]) -> dict[str, str]:
    """The path for each of the names that has one, among `photos`, which are pairs of `file_name` and path.

    A name may be a URL or another machine's path, differ in letter case, Unicode form or percent-encoding, lack its
    extension, or be that of a Label Studio upload. Two candidates are refused.
    """
    names = list(names)
    known, levels = [], set()
    for file_name, path in photos if names else ():
        *folders, last = folded(path).replace("\\", "/").split("/")
        photo = _Photo(path, folders[::-1], file_name.count("/"))
        known.append((last, photo))
        levels.update(enumerate(photo.folders[: photo.depth + 1]))
    by_name, by_stem = Namesakes(known), Namesakes((PurePosixPath(last).stem, photo) for last, photo in known)

    claims: dict[str, str] = {}
    for name in names:
        written = folded(plain_name(name))
        last, *folders = reversed(written.split("/"))
        namesakes = by_name.of(last) or by_stem.of(last)
        foreign = _FOREIGN.search(written) is not None
        fits = {photo.path: _fit(folders, foreign, photo, levels) for photo in namesakes}
        best = max(fits.values(), default=0)
        path = only_one(name, [path for path, fit in fits.items() if fit == best > 0])
        if path and claims.setdefault(path, name) != name:
            raise AffordexError(f"The labels name both {claims[path]} and {name}, and either may be {path}.")
    return {name: path for path, name in claims.items()}


def only_one(name: str, places: Sequence[str]) -> str | None:
    if len(places) > 1:
        raise AffordexError(
            f"The labels name {name}, which may be {places[0]} or {places[1]}. "
            "Give the one folder that they describe, or put the folder in their file names."
        )
    return places[0] if places else None


def _fit(folders: list[str], foreign: bool, photo: _Photo, levels: set[tuple[int, str]]) -> int:
    """One more than the folders in which a name and its namesake agree, or 0 if the name means another photo."""
    for level, (named, own) in enumerate(zip(folders, photo.folders, strict=False)):
        if named != own:
            elsewhere = (level, named) in levels or (SPLIT.fullmatch(named) and SPLIT.fullmatch(own))
            return level + 1 if not elsewhere and (foreign or level >= photo.depth) else 0
    return min(len(folders), len(photo.folders)) + 1

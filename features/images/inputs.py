"""The kinds of file that a dataset may be made of: colour photos or depth maps."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import depth, folders, photos


@dataclass(frozen=True)
class InputKind:
    suffixes: frozenset[str]
    identify: Callable[[Path], tuple[str, int, int]]
    read: Callable[[Path], photos.Photo]


def input_kind(is_depth: bool) -> InputKind:
    if is_depth:
        return InputKind(depth.SUFFIXES, depth.identify_depth, depth.read_depth)
    return InputKind(folders.SUFFIXES, photos.identify, photos.read_photo)

"""Create ML's JSON, as LabelImg and Roboflow write it: a list of photos, with boxes by their centres."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .drawings import Drawing, Shape, from_drawings
from .file_names import plain_name
from .geometry import centred
from .json_files import read_json
from .places import opening
from .tables import Labels

_SIGNS = (rb'"image"\s*:\s*"', rb'"coordinates"\s*:\s*\{|"annotations"\s*:\s*\[\s*\]')


class _Coordinates(msgspec.Struct):
    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct):
    label: str
    coordinates: _Coordinates


class _Image(msgspec.Struct):
    image: str
    annotations: list[_Annotation]


def recognises(path: Path) -> bool:
    start = opening(path)
    return all(re.search(sign, start) for sign in _SIGNS)


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    drawings = []
    for path in paths:
        for index, image in enumerate(read_json(path, list[_Image], "Create ML labels are a list of images.")):
            shapes = [
                Shape(each.label, centred(*msgspec.structs.astuple(each.coordinates)), f"[{index}]")
                for each in image.annotations
            ]
            drawings.append(Drawing(path, plain_name(image.image), shapes))
    return from_drawings(drawings, photos)

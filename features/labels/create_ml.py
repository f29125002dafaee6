"""Create ML's JSON, as Apple, LabelImg and Roboflow write it: a list of photos, with boxes by their centres."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .drawings import Drawing, Shape, from_drawings
from .file_names import plain_name
from .geometry import centred
from .json_files import read_json
from .places import error_at, opening
from .tables import Labels

_SIGNS = (rb'"image(filename)?"\s*:\s*"', rb'"coordinates"\s*:\s*\{|"annotations?"\s*:\s*\[\s*\]')


class _Coordinates(msgspec.Struct):
    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct):
    label: str
    coordinates: _Coordinates


class _Image(msgspec.Struct):
    image: str | None = None
    imagefilename: str | None = None
    annotations: list[_Annotation] | None = None
    annotation: list[_Annotation] | None = None


def recognises(path: Path) -> bool:
    start = opening(path)
    return all(re.search(sign, start) for sign in _SIGNS)


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    drawings = []
    for path in paths:
        for index, image in enumerate(read_json(path, list[_Image], "Create ML labels are a list of images.")):
            name, place = image.image or image.imagefilename, f"[{index}]"
            drawn = image.annotation if image.annotations is None else image.annotations
            if not name or drawn is None:
                raise error_at(
                    path, place, "an entry has an image and annotations, or an imagefilename and annotation."
                )
            shapes = [Shape(each.label, centred(*msgspec.structs.astuple(each.coordinates)), place) for each in drawn]
            drawings.append(Drawing(path, plain_name(name), shapes))
    return from_drawings(drawings, photos)

"""Azure ML's JSON Lines: a photo a line, with boxes or polygons as fractions. Its COCO export is read as COCO."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...domain.errors import AffordexError
from .drawings import Drawing, Shape, from_drawings
from .file_names import plain_name
from .geometry import bounds
from .json_files import Box
from .places import error_at, opening, read_text
from .tables import Labels
from .xml_files import number_at


class _Label(msgspec.Struct, rename="camel"):
    label: str
    top_x: float | None = None
    top_y: float | None = None
    bottom_x: float | None = None
    bottom_y: float | None = None
    polygon: list[list[float]] = []
    is_crowd: bool | float | None = None


class _Details(msgspec.Struct):
    width: float | str | None = None
    height: float | str | None = None


class _Image(msgspec.Struct):
    image_url: str
    label: list[_Label]
    image_details: _Details | None = None


def recognises(path: Path) -> bool:
    return b'"image_url"' in opening(path)


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    lines = ((path, number, line) for path in paths for number, line in enumerate(read_text(path).split("\n"), 1))
    drawings = [_drawing(line, path, f"line {number}") for path, number, line in lines if line.strip()]
    if not drawings:
        raise AffordexError(f"{paths[0]} is empty.")
    return from_drawings(drawings, photos)


def _drawing(line: str, path: Path, place: str) -> Drawing:
    try:
        image = msgspec.json.decode(line, type=_Image, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise error_at(path, place, f"{error}. Azure ML's lines have an image_url and a list of labels.") from None
    sides = msgspec.structs.astuple(image.image_details or _Details())
    width, height = (number_at(str(side or 0).removesuffix("px"), path, place) for side in sides)
    shapes = [Shape(each.label, _box(each, path, place), place, iscrowd=bool(each.is_crowd)) for each in image.label]
    return Drawing(path, plain_name(image.image_url), shapes, width, height)


def _box(label: _Label, path: Path, place: str) -> Box:
    corners = [number for number in (label.top_x, label.top_y, label.bottom_x, label.bottom_y) if number is not None]
    numbers = corners if len(corners) == 4 else [number for ring in label.polygon for number in ring]
    if not numbers or len(numbers) % 2:
        raise error_at(path, place, f"{label.label!r} needs topX, topY, bottomX and bottomY, or a polygon.")
    return bounds(zip(numbers[::2], numbers[1::2], strict=True))

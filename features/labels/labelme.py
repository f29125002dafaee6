"""LabelMe, and the tools that grew from it: one JSON file a photo."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from .drawings import Drawing, Shape, from_drawings
from .geometry import bounds, ellipse
from .json_files import Box, Id, read_json
from .neighbours import photo_name
from .places import error_at, opening
from .tables import Labels

IGNORE, BACKGROUND = "__ignore__", "_background_"


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: Id | None = None
    difficult: bool | None = None


class _Document(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def recognises(path: Path) -> bool:
    return re.search(rb'"shapes"\s*:\s*\[|"image(Path|Data)"\s*:', opening(path)) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    drawings = [_drawing(path) for path in paths]
    names = {shape.name for drawing in drawings for shape in drawing.shapes if shape.box} - {IGNORE}
    return from_drawings([_with_crowds(drawing, sorted(names)) for drawing in drawings], photos)


def _drawing(path: Path) -> Drawing:
    document = read_json(path, _Document, "A LabelMe file is an object with shapes and imagePath.")
    shapes = []
    for index, shape in enumerate(document.shapes):
        place, kind = f"shapes[{index}]", shape.shape_type or "polygon"
        if shape.label != BACKGROUND:
            box = _box(kind, shape.points, path, place)
            shapes.append(Shape(shape.label, box, place, kind, shape.group_id, difficult=bool(shape.difficult)))
    name = photo_name(document.image_path or "", path)
    return Drawing(path, name, shapes, document.image_width, document.image_height)


def _box(kind: str, points: list[tuple[float, float]], path: Path, place: str) -> Box | None:
    match kind, points:
        case "point" | "points" | "line" | "linestrip", _:
            return None
        case "circle", [centre, rim]:
            radius = math.dist(centre, rim)
            return ellipse(*centre, radius, radius)
        case "mask", [_, _]:
            # The corners are the mask's first and last pixels.
            x, y, w, h = bounds(points)
            return x, y, w + 1, h + 1
        case "rectangle" | "polygon" | "rotation" | "oriented_rectangle" | "quadrilateral", [_, *_]:
            return bounds(points)
        case _:
            raise error_at(path, place, f"the shape_type {kind!r} with {len(points)} points gives no box.")


def _with_crowds(drawing: Drawing, names: Sequence[str]) -> Drawing:
    """A region to ignore is a crowd for every task."""
    regions = [shape for shape in drawing.shapes if shape.name == IGNORE and shape.box]
    crowds = [replace(region, name=name, group=None, iscrowd=True) for region in regions for name in names]
    return replace(drawing, shapes=[*(shape for shape in drawing.shapes if shape.name != IGNORE), *crowds])

"""The VGG Image Annotator's JSON, as an export or a project, which makesense.ai writes too."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from .drawings import Drawing, Shape, from_drawings
from .file_names import plain_name
from .geometry import bounds, ellipse
from .json_files import Box, read_json
from .places import error_at, opening
from .tables import Labels

_EXPECTED = "VIA's JSON has an entry for each photo, with its filename and regions."
_CLASS_ATTRIBUTES = {"label", "class", "category", "name", "object", "type"}


class _Region(msgspec.Struct):
    shape_attributes: dict[str, str | float | list[float]]
    region_attributes: dict[str, Any] = {}


class _Image(msgspec.Struct):
    filename: str
    regions: list[_Region] | dict[str, _Region] = []

    @property
    def listed(self) -> list[_Region]:
        return list(self.regions.values()) if isinstance(self.regions, dict) else self.regions


class _Project(msgspec.Struct):
    images: dict[str, _Image] | None = msgspec.field(default=None, name="_via_img_metadata")


def recognises(path: Path) -> bool:
    start = opening(path)
    return b'"_via_settings"' in start or all(key in start for key in (b'"filename"', b'"regions"', b'_attributes"'))


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    drawings = []
    for path in paths:
        images = read_json(path, _Project, _EXPECTED).images or read_json(path, dict[str, _Image], _EXPECTED)
        attribute = _class_attribute([region for image in images.values() for region in image.listed], path)
        for image in images.values():
            shapes = []
            for number, region in enumerate(image.listed, 1):
                place, value = f"{image.filename}, region {number}", region.region_attributes.get(attribute)
                names = [name for name in value if value[name]] if isinstance(value, dict) else [value]
                if not names or names[0] in (None, ""):
                    raise error_at(path, place, "the region has no label. Give it one, or delete it.")
                kind = str(region.shape_attributes.get("name"))
                shapes += [Shape(str(name), _box(region.shape_attributes, path, place), place, kind) for name in names]
            drawings.append(Drawing(path, plain_name(image.filename), shapes))
    return from_drawings(drawings, photos)


def _class_attribute(regions: list[_Region], path: Path) -> str:
    """Users name the attributes themselves."""
    used = sorted({name for region in regions for name, value in region.region_attributes.items() if value})
    likely = [name for name in used if name.lower() in _CLASS_ATTRIBUTES] or used
    if len(likely) > 1:
        raise error_at(path, "region_attributes", f"{likely[0]!r} or {likely[1]!r} may be the class. Remove one.")
    return likely[0] if likely else ""


def _box(shape: dict[str, Any], path: Path, place: str) -> Box | None:
    match shape:
        case {"name": "point" | "polyline"}:
            return None
        case {"name": "rect", "x": float(x), "y": float(y), "width": float(w), "height": float(h)}:
            return x, y, w, h
        case {"name": "circle", "cx": float(x), "cy": float(y), "r": float(radius)}:
            return ellipse(x, y, radius, radius)
        case {"name": "ellipse", "cx": float(x), "cy": float(y), "rx": float(rx), "ry": float(ry)}:
            return ellipse(x, y, rx, ry, math.degrees(float(shape.get("theta", 0))))
        case {"name": "polygon", "all_points_x": list(xs), "all_points_y": list(ys)} if len(xs) == len(ys) > 0:
            return bounds(zip(xs, ys, strict=True))
    raise error_at(path, place, f"the shape {shape.get('name')!r} lacks some of its numbers, or is none of VIA's.")

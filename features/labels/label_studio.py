"""Label Studio's JSON and JSON-MIN: a list of its tasks, each a photo. Coordinates are percentages."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, cast

import msgspec

from ..images.folders import SUFFIXES
from .drawings import Drawing, Shape, from_drawings
from .file_names import plain_name
from .fractions import NeedsPhotos
from .geometry import bounds, ellipse, rotated
from .json_files import Box, read_json
from .neighbours import size_of
from .places import error_at, opening
from .tables import Labels

Fields = dict[str, Any]
_SIGNS = re.compile(rb'"(original_width|annotation_id|was_cancelled|completed_by)"\s*:|"data"\s*:\s*\{')
_MASKS = {"rle", "imageDataURL", "vertices"}


class _Result(msgspec.Struct):
    id: str | int | None = None
    value: Fields = {}
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    skipped: bool = False
    ground_truth: bool = False


class _Region(msgspec.Struct, rename={"radius_x": "radiusX", "radius_y": "radiusY"}):
    original_width: float | None = None
    original_height: float | None = None
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = None
    radius_y: float | None = None
    rotation: float | None = None
    points: list[tuple[float, float]] = []


def recognises(path: Path) -> bool:
    start = opening(path)
    if re.match(rb"(\xef\xbb\xbf|\xff\xfe)?\s*\[", start):
        return _SIGNS.search(start) is not None
    return b'"result"' in start and re.search(rb'"(from_name|was_cancelled)"', start) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    drawings = [drawing for path in paths for drawing in _drawings(path, photos)]
    if not drawings:
        raise error_at(paths[0], "top level", "no task in this Label Studio export has been annotated.")
    return from_drawings(drawings, photos)


def _drawings(path: Path, photos: Path | None) -> Iterator[Drawing]:
    tasks: Any = read_json(path, cast(Any, list[Fields] | Fields), "A Label Studio export is a list of tasks.", 10)
    if isinstance(tasks, dict):
        # A target storage has a file for each task, or one for each annotation with its task inside.
        tasks = [tasks["task"] | {"annotations": [tasks]} if isinstance(tasks.get("task"), dict) else tasks]
    for index, task in enumerate(tasks):
        place, full = f"[{index}]", isinstance(task.get("data"), dict)
        try:
            regions = _regions(task, path, place) if full else _flat_regions(task)
            if regions is not None:
                yield _drawing(_photo(task["data"] if full else task, path, place), regions, path, place, photos)
        except msgspec.ValidationError as error:
            raise error_at(path, place, f"{error}.") from None


def _regions(task: Fields, path: Path, place: str) -> list[Fields] | None:
    """None for a task that was skipped or is not done yet. Predictions and drafts are no labels."""
    given = msgspec.convert(task.get("annotations") or task.get("completions") or [], list[_Annotation], strict=False)
    done = [annotation for annotation in given if not (annotation.was_cancelled or annotation.skipped)]
    done = [annotation for annotation in done if annotation.ground_truth] or done
    if len(done) > 1:
        raise error_at(path, place, f"the photo has {len(done)} annotations. Keep one, or mark one as ground truth.")
    if not done:
        return None
    # A region's shape, its label and its attributes may each be a result of their own, under one id.
    regions: dict[object, Fields] = {}
    for index, result in enumerate(done[0].result):
        size = {"original_width": result.original_width, "original_height": result.original_height}
        regions.setdefault(result.id or (index,), {}).update(result.value | (size if result.original_width else {}))
    return list(filter(_is_region, regions.values()))


def _is_region(value: object) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint({"x", "points", *_MASKS})


def _flat_regions(task: Fields) -> list[Fields] | None:
    values = (value for field in task.values() if isinstance(field, list) for value in field)
    regions = list(filter(_is_region, values))
    # JSON-MIN has no ids to join a region's results by, so those without a label repeat one that has it.
    return [region for region in regions if _names(region)] or regions if regions or task.get("annotation_id") else None


def _photo(data: Fields, path: Path, place: str) -> str:
    names = {key: plain_name(value) for key, value in data.items() if isinstance(value, str)}
    photos = [name for name in names.values() if PurePosixPath(name).suffix.lower() in SUFFIXES]
    if len(photos) == 1 or (not photos and "image" in names):
        return photos[0] if photos else names["image"]
    raise error_at(path, place, f"a task must name one photo, and this one names {len(photos)}.")


def _names(region: Fields) -> list[str]:
    lists = (value for key, value in region.items() if key.endswith("labels") and isinstance(value, list))
    return [str(name) for names in lists for name in names]


def _drawing(name: str, regions: list[Fields], path: Path, place: str, photos: Path | None) -> Drawing:
    parsed, shapes = msgspec.convert(regions, list[_Region], strict=False), []
    # Imported regions may have no size, and those that were saved before the photo had loaded have 1 x 1.
    sizes = ((each.original_width or 0, each.original_height or 0) for each in parsed)
    size = next((size for size in sizes if min(size) > 1), None) or (size_of(name, path, photos) if parsed else (0, 0))
    if not size:
        raise NeedsPhotos(
            f"{path}, {place}: the regions have no original_width, and {name} was not found. Give PHOTOS."
        )
    for number, (fields, region) in enumerate(zip(regions, parsed, strict=True), 1):
        at, box = f"{place}, region {number}", _box(region, size[0] / 100, size[1] / 100)
        if _MASKS & fields.keys():
            raise error_at(path, at, "a brush mask or a vector has no box here. Export as COCO.")
        if box and not _names(fields):
            raise error_at(path, at, "the region has no label. Give it one, or delete it.")
        shapes += [Shape(label, box, at, "a keypoint or a line") for label in _names(fields)]
    return Drawing(path, name, shapes, *size)


def _box(region: _Region, across: float, down: float) -> Box | None:
    if region.points:
        return bounds((x * across, y * down) for x, y in region.points)
    if region.x is None or region.y is None:
        return None
    x, y, degrees = region.x * across, region.y * down, region.rotation or 0
    if region.radius_x is not None and region.radius_y is not None:
        return ellipse(x, y, region.radius_x * across, region.radius_y * down, degrees)
    if region.width is None or region.height is None:
        return None
    # A box that was dragged over its own corner has a negative side.
    box = bounds([(x, y), (x + region.width * across, y + region.height * down)])
    return rotated(box, degrees, pivot=(x, y))

"""From formats that list each photo with its shapes to `Labels`. Each name is a task, judged on every photo."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from ...domain.tasks import task_name
from .assembly import MAX_SIDE, assemble
from .file_names import folded
from .fractions import in_pixels
from .geometry import union
from .json_files import Box
from .neighbours import tell_apart
from .places import error_at, task_at
from .tables import BOXES, CATEGORIES, PHOTOS, Labels


@dataclass(frozen=True, slots=True)
class Shape:
    name: str
    box: Box | None
    """None for a shape without an area, such as a point or a line."""
    place: str
    """Where it stands in its file, for messages."""
    kind: str = "box"
    group: object = None
    """Shapes of one name and group are the parts of one object."""
    iscrowd: bool = False
    difficult: bool = False


@dataclass(frozen=True, slots=True)
class Drawing:
    """One judged photo."""

    path: Path
    file_name: str
    shapes: Sequence[Shape]
    width: float | None = None
    height: float | None = None
    source_id: str | None = None


def from_drawings(drawings: Sequence[Drawing], photos: Path | None, declared: Iterable[str] = ()) -> Labels:
    """`declared` names are tasks even if no shape has them. A name that only points and lines have is none."""
    tasks: dict[str, str] = {}
    rows, entries = [], []
    boxless: dict[str, tuple[Path, Shape]] = {}
    for file_name, drawing in zip(_distinct(drawings), drawings, strict=True):
        entries.append((file_name, drawing.source_id, _side(drawing.width), _side(drawing.height)))
        for shape in _objects(drawing.shapes):
            task = tasks.get(shape.name) or task_at(shape.name, drawing.path, shape.place)
            if shape.box is None:
                boxless.setdefault(task, (drawing.path, shape))
            elif all(map(math.isfinite, shape.box)):
                tasks[shape.name] = task
                rows.append((file_name, task, *shape.box, shape.iscrowd or shape.difficult, shape.difficult))
            else:
                raise error_at(drawing.path, shape.place, "the coordinates must be finite numbers.")
    for task, (path, shape) in boxless.items():
        if not tasks or task in tasks.values():
            cause = f"this {shape.name!r} is drawn as {shape.kind}, which gives no box. Draw it as a box or a polygon."
            raise error_at(path, shape.place, cause)
    columns = ("file_name", "task", "x", "y", "w", "h", "iscrowd")
    boxes = pl.DataFrame(rows, {**{name: BOXES[name] for name in columns}, "difficult": pl.Boolean}, orient="row")
    judged = pl.DataFrame(entries, {name: kind for name, kind in PHOTOS.items() if name != "tasks"}, orient="row")
    names = [*declared, *sorted(tasks, key=tasks.__getitem__)]
    categories = pl.DataFrame([(task_name(name), name, None) for name in names], CATEGORIES, orient="row")
    if drawings and categories.is_empty():
        raise AffordexError(f"{drawings[0].path} has no box, and names no class. Labels of whole photos are not read.")
    boxes = in_pixels(boxes, judged, drawings[0].path, photos) if drawings else boxes
    return assemble(judged, boxes, categories.filter(~pl.col("task").is_in(list(boxless))), {})


def _objects(shapes: Sequence[Shape]) -> Iterable[Shape]:
    objects: dict[object, Shape] = {}
    for index, shape in enumerate(shapes):
        key = index if shape.group is None else (folded(" ".join(shape.name.split())), shape.group)
        other = objects.setdefault(key, shape)
        if other is not shape and shape.box:
            objects[key] = replace(other, box=union(other.box, shape.box)) if other.box else shape
    return objects.values()


def _side(pixels: float | None) -> int | None:
    # Tools that never opened the photo write 0.
    return round(pixels) if pixels and 1 <= pixels <= MAX_SIDE else None


def _distinct(drawings: Sequence[Drawing]) -> list[str]:
    renamed = tell_apart((drawing.path, drawing.file_name) for drawing in drawings)
    owners: dict[str, Path] = {}
    for drawing in drawings:
        name = renamed.get(drawing.path, {}).get(drawing.file_name, drawing.file_name)
        if name in owners:
            raise error_at(drawing.path, repr(name), f"{owners[name]} labels this photo already. Keep one of the two.")
        owners[name] = drawing.path
    return list(owners)

"""Pascal VOC: one XML file a photo. Each object name is a task, and every photo is judged on all of them."""

import math
from collections.abc import Sequence
from pathlib import Path

from .drawings import Drawing, Shape, from_drawings
from .geometry import bounds, centred, rotated
from .json_files import Box
from .neighbours import photo_name
from .places import error_at, opening, task_at
from .tables import Labels
from .xml_files import Element, has_tag, number_at, read_xml, set_flags, text_of

_FLAGS = ("", "0", "0.0", "false", "unspecified", "1", "1.0", "true")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(path: Path) -> bool:
    return not opening(path) or has_tag(path, "annotation")


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    return from_drawings([_drawing(path) for path in paths], photos)


def _drawing(path: Path) -> Drawing:
    root = read_xml(path, "annotation", "Pascal VOC")
    if root.find("{*}imagesize") is not None:
        raise error_at(path, "<imagesize>", "this is LabelMe's XML, not Pascal VOC. Export as COCO or Pascal VOC.")
    shapes, offsets = [], _offsets(root)
    for number, thing in enumerate(root.iterfind("{*}object"), 1):
        place, name = f"object {number}", text_of(thing, "name")
        task_at(name, path, f"{place}, <name>")
        attributes = {text_of(each, "name"): text_of(each, "value") for each in thing.iterfind("{*}attributes/*")}
        degrees = number_at(attributes.get("rotation") or "0", path, f"{place}, rotation")
        if (flag := text_of(thing, "difficult")).lower() not in _FLAGS:
            raise error_at(path, f"{place}, <difficult>", f"{flag!r} is neither 0 nor 1.")
        flags = set_flags([*attributes.items(), ("difficult", flag), ("iscrowd", text_of(thing, "iscrowd"))])
        shapes.append(Shape(name, rotated(_box(thing, offsets, path, place), degrees), place, "box", None, *flags))
    width, height = (number_at(text_of(root, "size", side) or "0", path, f"<{side}>") for side in ("width", "height"))
    return Drawing(path, photo_name(text_of(root, "filename"), path), shapes, width, height)


def _offsets(root: Element) -> tuple[int, int]:
    """What the file's writer added to a box's near and far edges. In VOC itself, both corners are pixels from 1."""
    from_cvat = text_of(root, "source", "annotation") == text_of(root, "source", "image") == "Unknown"
    database = root.findtext("{*}source/{*}database")
    from_makesense, from_fiftyone = database == "Unspecified", database == "" and root.find("{*}path") is not None
    if from_cvat or from_makesense or from_fiftyone or text_of(root, "owner", "name") == "Label Studio":
        return 0, 0
    # supervision signs as Roboflow too, but with the folder VOC, and counts as VOC does.
    from_roboflow = (database or "").startswith("roboflow") and text_of(root, "folder") != "VOC"
    return (1, 1) if from_roboflow else (1, 0)


def _box(thing: Element, offsets: tuple[int, int], path: Path, place: str) -> Box:
    def numbers(parent: str, *tags: str) -> list[float]:
        return [number_at(text_of(thing, parent, tag), path, f"{place}, <{tag}>") for tag in tags]

    if thing.find("{*}robndbox") is not None:
        *box, radians = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        return rotated(centred(*box), math.degrees(radians))
    corners = numbers("bndbox", *_CORNERS)
    x, y, w, h = bounds([corners[:2], corners[2:]])
    are_fractions = max(corners) <= 1 and not all(corner.is_integer() for corner in corners)
    near, far = (0, 0) if are_fractions else offsets
    return x - near, y - near, w + near - far, h + near - far

"""CVAT for images: one XML file of all photos, with boxes, polygons, ellipses and masks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .drawings import Drawing, Shape, from_drawings
from .file_names import plain_name
from .geometry import bounds, ellipse, rotated
from .json_files import Box
from .places import error_at
from .tables import Labels
from .xml_files import Element, has_tag, number_at, read_xml, set_flags, text_of

_AREAS = ("", "any", "rectangle", "bbox", "polygon", "ellipse", "mask")
"""The types of label that can have a box."""
_NO_GROUP = "0"


def recognises(path: Path) -> bool:
    return has_tag(path, "annotations") and any(has_tag(path, tag) for tag in ("meta", "image", "track"))


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    drawings, subsets, declared, tags = [], [], [], set()
    for path in paths:
        root = read_xml(path, "annotations", "CVAT")
        if root.find("track") is not None:
            raise error_at(path, "<track>", "this is CVAT for video, which names no photos. Export as CVAT for images.")
        labels = root.iterfind("meta/*/labels/label")
        declared += [text_of(label, "name") for label in labels if _has_area(label)]
        tags |= {tag.get("label") for tag in root.iterfind("image/tag")}
        for image in root.iterfind("image"):
            drawings.append(_drawing(image, path))
            subsets.append(image.get("subset"))
    # A project's export keeps each subset's photos in a folder of that name.
    uses = Counter(drawing.file_name for drawing in drawings)
    for index, (drawing, subset) in enumerate(zip(drawings, subsets, strict=True)):
        if subset and uses[drawing.file_name] > 1:
            drawings[index] = replace(drawing, file_name=f"{subset}/{drawing.file_name}")
    return from_drawings(drawings, photos, [name for name in declared if name not in tags])


def _has_area(label: Element) -> bool:
    return bool(text_of(label, "name")) and text_of(label, "type") in _AREAS and not text_of(label, "parent")


def _drawing(image: Element, path: Path) -> Drawing:
    place = f"image {image.get('id')}"
    if not (name := image.get("name")):
        raise error_at(path, place, "the name is missing.")
    shapes = []
    boxed = {(box.get("label"), box.get("group_id")) for box in image.iterfind("box")}
    for number, element in enumerate(image, 1):
        # Grouped polygons are the pieces of one object. A box is a whole object, and speaks for those of its group.
        label, group = element.get("label", ""), element.get("group_id")
        group = None if element.tag == "box" or group == _NO_GROUP else group
        if element.tag != "tag" and not (group and (label, group) in boxed):
            at = f"{place}, shape {number}"
            flags = set_flags((each.get("name", ""), each.text) for each in element.iterfind("attribute"))
            shapes.append(Shape(label, _box(element, path, at), at, element.tag, group, *flags))
    width, height = (number_at(image.get(side, "0"), path, f"{place}, {side}") for side in ("width", "height"))
    return Drawing(path, plain_name(name), shapes, width, height)


def _box(element: Element, path: Path, place: str) -> Box | None:
    def number(name: str, default: str | None = None) -> float:
        return number_at(element.get(name, default), path, f"{place}, {name}")

    match element.tag:
        case "box":
            corners = [(number("xtl"), number("ytl")), (number("xbr"), number("ybr"))]
            return rotated(bounds(corners), number("rotation", "0"))
        case "ellipse":
            return ellipse(number("cx"), number("cy"), number("rx"), number("ry"), number("rotation", "0"))
        case "mask":
            return number("left"), number("top"), number("width"), number("height")
        case "polygon":
            points = (point.partition(",")[::2] for point in element.get("points", "").split(";"))
            return bounds([number_at(text, path, f"{place}, points") for text in point] for point in points)
        case _:
            return None

"""Pascal VOC: one XML file a photo. Each object name is a task, and every photo is judged on all of them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import polars as pl

from ...domain.errors import AffordexError
from ..images.folders import SUFFIXES
from .assembly import MAX_SIDE, assemble, named_categories
from .neighbours import photo_near, tell_apart
from .places import accessing, error_at, opening, task_at
from .tables import BOXES, Labels

_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def recognises(path: Path) -> bool:
    start = opening(path)
    return not start or re.search(rb"<annotation[\s>/]", start) is not None


def read(paths: Sequence[Path], photos: Path | None) -> Labels:
    names, sizes, rows = [], [], []
    tasks: dict[str, str] = {}
    for entry, path in enumerate(paths):
        root = _parse(path)
        names.append(_photo_name(root, path))
        sizes.append((_side(root, "width", path), _side(root, "height", path)))
        for number, thing in enumerate(root.iterfind("{*}object"), 1):
            place, name = f"object {number}", _text(thing, "name")
            if name not in tasks:
                tasks[name] = task_at(name, path, f"{place}, <name>")
            rows.append((entry, tasks[name], *_box(thing, path, place), _is_difficult(thing, path, place)))
    judged = pl.DataFrame(sizes, {"width": pl.Int32, "height": pl.Int32}, orient="row")
    judged = judged.with_columns(file_name=pl.Series(_distinct(names, paths)))
    columns = {name: BOXES[name] for name in ("task", "x", "y", "w", "h", "iscrowd")}
    boxes = pl.DataFrame(rows, {"entry": pl.Int64, **columns}, orient="row")
    boxes = boxes.with_columns(judged["file_name"].gather(boxes["entry"]))
    return assemble(judged, boxes, named_categories(tasks).sort("task", maintain_order=True), {})


def _parse(path: Path) -> ElementTree.Element:
    try:
        with accessing(path):
            root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise AffordexError(f"{path} is not well-formed XML: {error}.") from None
    if (tag := root.tag.rpartition("}")[2]) != "annotation":
        raise error_at(path, "top level", f"a Pascal VOC file starts with <annotation>, and this one with <{tag}>.")
    return root


def _text(parent: ElementTree.Element, *tags: str) -> str:
    return (parent.findtext("/".join(f"{{*}}{tag}" for tag in tags)) or "").strip()


def _photo_name(root: ElementTree.Element, path: Path) -> str:
    """<filename> goes stale when files are renamed, so a photo that is named as the XML file comes first."""
    written = PureWindowsPath(_text(root, "filename"))
    suffixed = written.suffix.lower() in SUFFIXES
    if suffixed and written.stem == path.stem:
        return written.name
    suffixes = [written.suffix] if suffixed else [".jpg", ".JPG", ".JPEG", *sorted(SUFFIXES)]
    if photo := photo_near(path, [path.stem + suffix for suffix in suffixes]):
        return photo.name
    return written.name if suffixed else f"{written.name or path.stem}.jpg"


def _distinct(names: list[str], paths: Sequence[Path]) -> list[str]:
    renamed = tell_apart(zip(paths, names, strict=True))
    owners: dict[str, Path] = {}
    for path, written in zip(paths, names, strict=True):
        name = renamed.get(path, {}).get(written, written)
        if owners.setdefault(name, path) != path:
            raise error_at(path, "<filename>", f"{owners[name]} labels {name!r} too. Keep one file a photo.")
    return list(owners)


def _number(text: str, path: Path, place: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise error_at(path, place, f"{text!r} is not a finite number." if text else "the number is missing.")


def _side(root: ElementTree.Element, side: str, path: Path) -> int | None:
    pixels = _number(_text(root, "size", side) or "0", path, f"<{side}>")
    # Tools that never opened the photo write 0.
    return int(pixels) if 1 <= pixels <= MAX_SIDE else None


def _box(thing: ElementTree.Element, path: Path, place: str) -> tuple[float, float, float, float]:
    """Corners count pixels from 1, and both belong to the box."""
    left, top, right, bottom = (
        _number(_text(thing, "bndbox", corner), path, f"{place}, <{corner}>")
        for corner in ("xmin", "ymin", "xmax", "ymax")
    )
    return left - 1, top - 1, right - left + 1, bottom - top + 1


def _is_difficult(thing: ElementTree.Element, path: Path, place: str) -> bool:
    """VOC counts neither a miss nor a hit on a difficult object, which is what `iscrowd` means to AP."""
    text = _text(thing, "difficult").lower()
    if text not in _FLAGS:
        raise error_at(path, f"{place}, <difficult>", f"{text!r} is neither 0 nor 1.")
    return _FLAGS[text]

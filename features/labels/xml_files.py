"""XML label files: parsing, and their text and numbers."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from ...domain.errors import AffordexError
from .places import error_at, opening, read_bytes

Element = ElementTree.Element


def has_tag(path: Path, tag: str) -> bool:
    return re.search(rb"<%b[\s>/]" % tag.encode(), opening(path)) is not None


def read_xml(path: Path, tag: str, format_name: str) -> Element:
    """The root, which must be a `tag`."""
    try:
        root = ElementTree.fromstring(read_bytes(path, expansion=12).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise AffordexError(f"{path} is not well-formed XML: {error}.") from None
    if (found := root.tag.rpartition("}")[2]) != tag:
        raise error_at(path, "top level", f"a {format_name} file starts with <{tag}>, and this one with <{found}>.")
    return root


def text_of(parent: Element, *tags: str) -> str:
    return (parent.findtext("/".join(f"{{*}}{tag}" for tag in tags)) or "").strip()


def set_flags(attributes: Iterable[tuple[str, str | None]]) -> tuple[bool, bool]:
    """Whether a shape's named attributes make it a crowd, and difficult."""
    names = {name.lower() for name, text in attributes if (text or "").strip().lower() in ("1", "1.0", "true")}
    return bool(names & {"iscrowd", "is_crowd"}), "difficult" in names


def number_at(text: str | None, path: Path, place: str) -> float:
    try:
        if math.isfinite(number := float(text or "")):
            return number
    except ValueError:
        pass
    raise error_at(path, place, f"{text!r} is not a finite number." if text else "the number is missing.")

"""The axis-aligned box, as x, y, w, h, around the shapes that labelling tools draw. Angles are clockwise degrees."""

import math
from collections.abc import Iterable, Sequence

from .json_files import Box


def bounds(points: Iterable[Sequence[float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def union(a: Box, b: Box) -> Box:
    return bounds([*_corners(a), *_corners(b)])


def centred(x: float, y: float, w: float, h: float) -> Box:
    return x - w / 2, y - h / 2, w, h


def rotated(box: Box, degrees: float, pivot: tuple[float, float] | None = None) -> Box:
    """Around a box that is turned about `pivot`, by default its centre."""
    if not degrees:
        return box
    x, y, w, h = box
    px, py = pivot or (x + w / 2, y + h / 2)
    cos, sin = _turn(degrees)
    offsets = [(cx - px, cy - py) for cx, cy in _corners(box)]
    return bounds((px + dx * cos - dy * sin, py + dx * sin + dy * cos) for dx, dy in offsets)


def ellipse(x: float, y: float, rx: float, ry: float, degrees: float = 0) -> Box:
    cos, sin = _turn(degrees)
    return centred(x, y, 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos))


def _corners(box: Box) -> list[tuple[float, float]]:
    x, y, w, h = box
    return [(x, y), (x + w, y), (x + w, y + h), (x, y + h)]


def _turn(degrees: float) -> tuple[float, float]:
    """Rounded, so that a right angle leaves whole numbers whole."""
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    return round(math.cos(angle), 15), round(math.sin(angle), 15)

"""Where a box lies, and how it stands to the other boxes of its photo. None of this depends on the task."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ..candidates import Candidates

PAIRS_AT_ONCE = 1_000_000
EDGE = 0.01
SHAPE = ("area", "aspect", "pixels", "width", "height", "off centre", "side", "middle", "bottom", "at side", "at end")


def shapes(candidates: Candidates) -> np.ndarray:
    """N x len(SHAPE). Sizes are logarithms, and all but `pixels` are relative to the photo."""
    x, y, w, h = candidates.boxes.T
    w, h = np.maximum(w, 1), np.maximum(h, 1)
    sizes = candidates.sizes[candidates.photo]
    if np.isnan(sizes).any():
        sizes = np.where(np.isnan(sizes), candidates.photo_max(np.column_stack([x + w, y + h])), sizes)
    left, top, width, height = x / sizes[:, 0], y / sizes[:, 1], w / sizes[:, 0], h / sizes[:, 1]
    side, middle = np.abs(left + width / 2 - 0.5), top + height / 2 - 0.5
    columns = [
        *map(np.log, (width * height, w / h, w * h, width, height)),
        np.hypot(side, middle),
        side,
        middle,
        top + height,
        np.minimum(left, 1 - left - width) < EDGE,
        np.minimum(top, 1 - top - height) < EDGE,
    ]
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True)
class Neighbours:
    """For each box in `rows`, one entry for each box that it is compared with. `own` ascends."""

    rows: slice
    own: np.ndarray
    other: np.ndarray
    iou: np.ndarray
    inside: np.ndarray
    """The share of the box that lies in the other."""
    holds: np.ndarray
    """The share of the other that lies in the box."""

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.own - self.rows.start, values, self.rows.stop - self.rows.start)

    def max(self, values: np.ndarray) -> np.ndarray:
        """At least 0."""
        largest = np.zeros(self.rows.stop - self.rows.start, values.dtype)
        np.maximum.at(largest, self.own - self.rows.start, values)
        return largest

    def where(self, chosen: np.ndarray) -> "Neighbours":
        kept = np.flatnonzero(chosen)
        return Neighbours(self.rows, *(a[kept] for a in (self.own, self.other, self.iou, self.inside, self.holds)))


def neighbours(boxes: Candidates, others: Candidates, touching: bool = False) -> Iterator[Neighbours]:
    """Pairs each box with those of `others` in the same photo, in blocks of bounded size. There is at least one."""
    counts, starts = others.counts[boxes.photo], others.starts[boxes.photo]
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // PAIRS_AT_ONCE)) + 1
    (x, y, w, h), (ox, oy, ow, oh) = boxes.boxes.T, others.boxes.T
    for first, last in zip([0, *cuts], [*cuts, len(boxes)], strict=True):
        each = counts[first:last]
        own = np.repeat(np.arange(first, last), each)
        other = np.repeat(starts[first:last] - (np.cumsum(each) - each), each) + np.arange(len(own))
        if touching:
            for start, end, other_start, other_end in ((x, x + w, ox, ox + ow), (y, y + h, oy, oy + oh)):
                kept = np.flatnonzero((start[own] < other_end[other]) & (other_start[other] < end[own]))
                own, other = own[kept], other[kept]
        overlap = iou(boxes.boxes[own], others.boxes[other])
        area, other_area = np.maximum(w * h, 1e-6)[own], np.maximum(ow * oh, 1e-6)[other]
        shared = overlap * (area + other_area) / (1 + overlap)
        yield Neighbours(slice(first, last), own, other, overlap, shared / area, shared / other_area)


def group_sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum of `values` over the rows of its group."""
    return np.bincount(groups, values)[groups]


def numbered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Group numbers, equal where both keys are."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def one_hot(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return (values[:, None] == wanted).astype(np.float32)


def commonest(values: np.ndarray, limit: int) -> np.ndarray:
    found, counts = np.unique(values, return_counts=True)
    return found[np.argsort(-counts, kind="stable")[:limit]]

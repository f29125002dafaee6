"""Which boxes of a photo overlap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..domain.boxes import iou
from .candidates import Candidates
from .numerics import spans

SAME_OBJECT = 0.5
NESTED = 0.8
PAIRS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Pairs:
    """Ordered pairs of boxes in the same photo. Sums and maxima have one value for each `own` box in `rows`."""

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

    def where(self, chosen: np.ndarray) -> "Pairs":
        kept = np.flatnonzero(chosen)
        return Pairs(self.rows, *(a[kept] for a in (self.own, self.other, self.iou, self.inside, self.holds)))

    def better(self, scores: np.ndarray) -> np.ndarray:
        """A flag for each pair: the other box has the higher score. Of equals, the earlier one does."""
        own, other = scores[self.own], scores[self.other]
        return (other > own) | ((other == own) & (self.other < self.own))


def overlaps(candidates: Candidates) -> Pairs:
    """The pairs of boxes of which at least half of one lies in the other."""
    return candidates.shared("overlaps", lambda: _overlaps(candidates))


def suppressed(candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    """N flags: a box with a higher score shows the same object."""
    pairs = overlaps(candidates)
    return pairs.sum((pairs.iou > SAME_OBJECT) & pairs.better(scores)) > 0


def nested(candidates: Candidates, scores: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
    """2 x N flags: the box lies in one with a higher score, as a part does, and it lies around one, as a group does.

    `among` has a flag for each pair of `overlaps`.
    """
    pairs = overlaps(candidates)
    better = pairs.better(scores) & among
    return np.array([pairs.sum(better & (share > NESTED)) > 0 for share in (pairs.inside, pairs.holds)], np.float32)


def neighbours(boxes: Candidates, others: Candidates, touching: bool = False) -> Iterator[Pairs]:
    """Pairs each box with those of `others` in the same photo, in blocks of bounded size. There is at least one."""
    counts, starts = others.counts[boxes.photo], others.starts[boxes.photo]
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // PAIRS_AT_ONCE)) + 1
    # With each coordinate in a row of its own, the arithmetic on pairs reads memory in order.
    (x, y, w, h), (ox, oy, ow, oh) = columns, other_columns = boxes.boxes.T.copy(), others.boxes.T.copy()
    for first, last in zip([0, *cuts], [*cuts, len(boxes)], strict=True):
        own, other = (
            np.repeat(np.arange(first, last), counts[first:last]),
            spans(starts[first:last], counts[first:last]),
        )
        if touching:
            for start, end, other_start, other_end in ((x, x + w, ox, ox + ow), (y, y + h, oy, oy + oh)):
                kept = np.flatnonzero((start[own] < other_end[other]) & (other_start[other] < end[own]))
                own, other = own[kept], other[kept]
        overlap = iou(columns.take(own, 1).T, other_columns.take(other, 1).T)
        area, other_area = np.maximum(w * h, 1e-6)[own], np.maximum(ow * oh, 1e-6)[other]
        shared = overlap * (area + other_area) / (1 + overlap)
        yield Pairs(slice(first, last), own, other, overlap, shared / area, shared / other_area)


def _overlaps(candidates: Candidates) -> Pairs:
    found = [(np.zeros(0, np.intp), np.zeros(0, np.intp), *np.zeros((2, 0), np.float32))]
    # Photos with the same number of boxes make one regular array.
    for count in np.unique(candidates.counts[candidates.counts > 1]):
        starts = candidates.starts[candidates.counts == count]
        for some in np.array_split(starts, len(starts) * count**2 // PAIRS_AT_ONCE + 1):
            boxes = candidates.boxes[some[:, None] + np.arange(count)]
            inside = iou(boxes[:, :, None], boxes[:, None], crowd=True)
            photo, own, other = at = np.nonzero(
                (np.maximum(inside, inside.mT) > SAME_OBJECT) & ~np.eye(count, dtype=bool)
            )
            found.append((some[photo] + own, some[photo] + other, inside[at], inside.mT[at]))
    own, other, inside, holds = map(np.concatenate, zip(*found, strict=True))
    return Pairs(
        slice(0, len(candidates)), own, other, inside * holds / (inside + holds - inside * holds), inside, holds
    )

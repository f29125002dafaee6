"""Which boxes of a photo overlap."""

from dataclasses import dataclass

import numpy as np

from ..domain.boxes import iou
from .candidates import Candidates

SAME_OBJECT = 0.5
NESTED = 0.8
CELLS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Overlaps:
    """Each ordered pair of boxes of which at least half of one lies in the other."""

    own: np.ndarray
    other: np.ndarray
    iou: np.ndarray
    inside: np.ndarray
    """The share of the box that lies in the other."""
    holds: np.ndarray
    """The share of the other that lies in the box."""

    def better(self, scores: np.ndarray) -> np.ndarray:
        """A flag for each pair: the other box has the higher score. Of equals, the earlier one does."""
        own, other = scores[self.own], scores[self.other]
        return (other > own) | ((other == own) & (self.other < self.own))


def overlaps(candidates: Candidates) -> Overlaps:
    return candidates.shared("overlaps", lambda: _overlaps(candidates))


def suppressed(candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    """N flags: a box with a higher score shows the same object."""
    pairs, flags = overlaps(candidates), np.zeros(len(candidates), bool)
    flags[pairs.own[(pairs.iou > SAME_OBJECT) & pairs.better(scores)]] = True
    return flags


def nested(candidates: Candidates, scores: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
    """2 x N flags: the box lies in one with a higher score, as a part does, and it lies around one, as a group does.

    `among` has a flag for each pair of `overlaps`.
    """
    pairs, flags = overlaps(candidates), np.zeros((2, len(candidates)), np.float32)
    better = pairs.better(scores) & among
    for row, share in zip(flags, (pairs.inside, pairs.holds), strict=True):
        row[pairs.own[better & (share > NESTED)]] = 1
    return flags


def _overlaps(candidates: Candidates) -> Overlaps:
    found = [(np.zeros(0, np.intp), np.zeros(0, np.intp), *np.zeros((2, 0), np.float32))]
    # Photos with the same number of boxes make one regular array.
    for count in np.unique(candidates.counts[candidates.counts > 1]):
        starts = candidates.starts[candidates.counts == count]
        for some in np.array_split(starts, len(starts) * count**2 // CELLS_AT_ONCE + 1):
            boxes = candidates.boxes[some[:, None] + np.arange(count)]
            inside = iou(boxes[:, :, None], boxes[:, None], crowd=True)
            photo, own, other = at = np.nonzero(
                (np.maximum(inside, inside.mT) > SAME_OBJECT) & ~np.eye(count, dtype=bool)
            )
            found.append((some[photo] + own, some[photo] + other, inside[at], inside.mT[at]))
    own, other, inside, holds = map(np.concatenate, zip(*found, strict=True))
    return Overlaps(own, other, inside * holds / (inside + holds - inside * holds), inside, holds)

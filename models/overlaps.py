"""Which boxes of a photo show the same object."""

import numpy as np

from ..domain.boxes import iou
from .candidates import Candidates

SAME_OBJECT = 0.5
CELLS_AT_ONCE = 250_000


def suppressed(candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    """N flags: a box with a higher score shows the same object."""
    first, second = candidates.shared("same object", lambda: _same_object(candidates))
    flags = np.zeros(len(candidates), bool)
    flags[np.where(scores[first] >= scores[second], second, first)] = True
    return flags


def _same_object(candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
    pairs = [np.zeros((2, 0), np.intp)]
    # Photos with the same number of boxes make one regular array.
    for count in np.unique(candidates.counts[candidates.counts > 1]):
        starts = candidates.starts[candidates.counts == count]
        for some in np.array_split(starts, len(starts) * count**2 // CELLS_AT_ONCE + 1):
            boxes = candidates.boxes[some[:, None] + np.arange(count)]
            photo, first, second = np.nonzero(iou(boxes[:, :, None], boxes[:, None]) > SAME_OBJECT)
            pairs.append((some[photo] + np.stack([first, second]))[:, first < second])
    first, second = np.hstack(pairs)
    return first, second

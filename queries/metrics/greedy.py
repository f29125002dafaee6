"""COCO's greedy matching of predictions to labels, for all pairs, thresholds and sizes at once."""

from dataclasses import dataclass

import numpy as np

THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZES = np.array([[0, 1e10], [0, 32**2], [32**2, 96**2], [96**2, 1e10]])

# The settings of the matching, in the order of their bits in `matches`: see metrics.sql.
SETTING_THRESHOLD = np.append(np.tile(THRESHOLDS, len(SIZES)), 0.5)
SETTING_SIZE = np.append(np.repeat(np.arange(len(SIZES)), len(THRESHOLDS)), 0)
SELECTED_SETTING = len(SETTING_SIZE) - 1
BITS = np.int64(1) << np.arange(len(SETTING_SIZE))


@dataclass(frozen=True)
class Overlaps:
    """Predictions and preferred labels of one pair that overlap by 0.5 or more, sorted by prediction, then label.

    Predictions are numbered pair by pair, best first. Labels are numbered in the order of their file.
    """

    pair: np.ndarray
    prediction: np.ndarray
    label: np.ndarray
    iou: np.ndarray


@dataclass(frozen=True)
class Matched:
    hits: np.ndarray
    ignored: np.ndarray
    label: np.ndarray
    """The label that each prediction took at IoU 0.5, or -1."""


def match(
    overlaps: Overlaps, areas: np.ndarray, selected: np.ndarray, label_areas: np.ndarray, crowds: np.ndarray
) -> Matched:
    hits, label = np.zeros(len(areas), np.int64), np.full(len(areas), -1)
    ignored = _outside(areas) | np.where(selected, 0, BITS[SELECTED_SETTING])
    label_ignored = (_outside(label_areas)[:, None] & BITS > 0) | crowds[:, None]
    taken = np.zeros_like(label_ignored)

    # Within a pair, predictions choose in turn. Pairs do not affect each other, so one round serves them all.
    number = np.cumsum(np.diff(overlaps.prediction, prepend=-1) != 0)
    turn = number - np.maximum.accumulate(np.where(np.diff(overlaps.pair, prepend=-1) != 0, number, 0))
    # The best label comes last, and of equals the later one, as in pycocotools.
    order = np.lexsort((overlaps.label, overlaps.iou, overlaps.prediction, turn))
    for rows in np.split(order, np.flatnonzero(np.diff(turn[order])) + 1) if len(order) else ():
        detection, truth = overlaps.prediction[rows], overlaps.label[rows]
        free = (overlaps.iou[rows, None] >= SETTING_THRESHOLD) & (~taken[truth] | crowds[truth, None])
        free[:, SELECTED_SETTING] &= selected[detection]
        # Any label that counts beats any that is ignored.
        priority = np.where(free, np.arange(len(rows), dtype=np.int32)[:, None] + ~label_ignored[truth] * len(rows), -1)
        starts = np.flatnonzero(np.diff(detection, prepend=-1))
        best = np.maximum.reduceat(priority, starts)
        found, counts, choice, detection = best >= 0, best >= len(rows), truth[best % len(rows)], detection[starts]
        taken[choice[found], np.nonzero(found)[1]] = True
        hits[detection] = counts @ BITS
        ignored[detection] = (ignored[detection] & ~(found @ BITS)) | ((found & ~counts) @ BITS)
        label[detection] = np.where(found[:, 0], choice[:, 0], -1)
    return Matched(hits, ignored, label)


def _outside(areas: np.ndarray) -> np.ndarray:
    """The bits of the settings whose size leaves out each area."""
    bits = np.zeros(len(areas), np.int64)
    for size, (smallest, largest) in enumerate(SIZES):
        bits |= ((areas < smallest) | (areas > largest)) * BITS[size == SETTING_SIZE].sum()
    return bits

"""A few numbers about each box, each of a size near 1, that its crop does not show."""

import numpy as np

from ...domain.boxes import iou
from ..candidates import Candidates

BOX_FEATURES = 10
CONFIDENCE = 0
"""The feature that is half the logit of the detector's confidence, and 0 for a labelled box."""
PRIORS = 3


def box_features(candidates: Candidates) -> np.ndarray:
    """N x BOX_FEATURES: confidence, size, shape, place, and the box's standing among the others in its photo."""
    sizes = candidates.sizes[candidates.photo]
    extent = np.maximum(candidates.boxes[:, 2:] / sizes, 1e-3)
    centre = (candidates.boxes[:, :2] + candidates.boxes[:, 2:] / 2) / sizes - 0.5
    confidence = candidates.confidence.clip(1e-3, 1 - 1e-3)
    side = np.log(extent).mean(1)
    rivals = np.zeros((len(candidates), 4))
    for start, count in zip(candidates.starts, candidates.counts, strict=True):
        rows = slice(start, start + count)
        if count:
            rivals[rows] = _rivals(candidates.boxes[rows], candidates.classes[rows], confidence[rows], side[rows])
    own = [
        np.log(confidence / (1 - confidence)) / 2 * candidates.detected,
        side + 2.5,
        np.log(extent[:, 0] / extent[:, 1]),
        4 * np.abs(centre[:, 0]) - 1,
        4 * centre[:, 1],
        np.full(len(candidates), candidates.detected),
    ]
    return np.column_stack([*own, rivals]).astype(np.float32)


def prior_features(candidates: Candidates, score: np.ndarray) -> np.ndarray:
    """N x PRIORS: another scorer's score, its logarithm, and how far that lies under the photo's best."""
    log = np.log(score + 1e-4) / 3
    return np.column_stack([3 * score, log + 2, log - candidates.photo_max(log) + 1]).astype(np.float32)


def _rivals(boxes: np.ndarray, classes: np.ndarray, confidence: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Overlap with surer boxes, of any class and of its own; then its own class's number, and those larger in it."""
    alike = classes[:, None] == classes
    overlap = iou(boxes[:, None], boxes[None]) * (confidence[:, None] < confidence)
    number, larger = alike @ confidence**2, (alike & (side[:, None] < side)) @ confidence**2
    return np.column_stack([3 * overlap.max(1), 3 * (overlap * alike).max(1), np.log1p(number), np.log1p(larger)])

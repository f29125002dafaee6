"""A few numbers about each box, each of a size near 1, that its crop does not show."""

import numpy as np

from ..candidates import Candidates
from ..overlaps import Pairs, neighbours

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
    rivals = [_rivals(pairs, candidates.classes, confidence, side) for pairs in neighbours(candidates, candidates)]
    own = [
        np.log(confidence / (1 - confidence)) / 2 * candidates.detected,
        side + 2.5,
        np.log(extent[:, 0] / extent[:, 1]),
        4 * np.abs(centre[:, 0]) - 1,
        4 * centre[:, 1],
        np.full(len(candidates), candidates.detected),
    ]
    return np.column_stack([*own, np.concatenate(rivals)]).astype(np.float32)


def prior_features(candidates: Candidates, score: np.ndarray) -> np.ndarray:
    """N x PRIORS: another scorer's score, its logarithm, and how far that lies under the photo's best."""
    log = np.log(score + 1e-4) / 3
    return np.column_stack([3 * score, log + 2, log - candidates.photo_max(log) + 1]).astype(np.float32)


def _rivals(pairs: Pairs, classes: np.ndarray, confidence: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Overlap with surer boxes, of any class and of its own; then its own class's number, and those larger in it."""
    alike, larger = classes[pairs.own] == classes[pairs.other], side[pairs.own] < side[pairs.other]
    overlap, peers = pairs.iou * (confidence[pairs.own] < confidence[pairs.other]), alike * confidence[pairs.other] ** 2
    numbers = np.log1p([pairs.sum(peers), pairs.sum(peers * larger)])
    return np.column_stack([3 * pairs.max(overlap), 3 * pairs.max(overlap * alike), *numbers])

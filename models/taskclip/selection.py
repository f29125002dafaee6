"""From scores to decisions: thresholds and select-by-grouping."""

import numpy as np

from ..candidates import Candidates


def best_threshold(scores: np.ndarray, preferred: np.ndarray) -> float | None:
    """The threshold with the largest geometric mean of sensitivity and specificity. None without both kinds of box."""
    good, bad = np.sort(scores[preferred]), np.sort(scores[~preferred])
    if not (len(good) and len(bad)):
        return None
    kept, refused = len(good) - np.searchsorted(good, good), np.searchsorted(bad, good)
    best = np.argmax(kept * refused)
    # Any value down to the next score decides these boxes alike. The middle leaves most room for new ones.
    return float((good[best] + bad[refused[best] - 1]) / 2 if refused[best] else good[best])


def grouped(candidates: Candidates, selected: np.ndarray, confidence: float) -> np.ndarray:
    """Adds each box that has the class of a selected box in its photo, where the detector is sure of both."""
    sure = candidates.classed & (candidates.confidence > confidence)
    group = candidates.photo * len(candidates.class_names) + candidates.classes
    return selected | (sure & np.isin(group, group[sure & selected]))

"""Where a box lies in its photo, and sums over groups of boxes."""

import numpy as np

from ..candidates import Candidates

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

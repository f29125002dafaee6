"""Groups near-duplicates, such as the frames of a video. They are one sample to folds and to intervals."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from .signatures import layout

log = logging.getLogger(__name__)

CORRELATIONS = (0.9, 0.95, 0.98, 0.995)
"""Above the first, layouts are near-duplicates: a pan by 2% of the width is, and few unrelated photos are. The others
are for photos so alike, as from a fixed camera, that too few groups would be left."""
LARGEST_GROUP = 2 / 3
ROWS_AT_ONCE = 256


def near_duplicates(images: Sequence[str], signatures: Mapping[str, bytes], fewest: int) -> list[list[str]]:
    """Chains of near-duplicates, at the lowest correlation that leaves `fewest`. An unsigned image stands alone."""
    signed, unsigned = [i for i in images if i in signatures], [[i] for i in images if i not in signatures]
    layouts = np.array([layout(signatures[image]) for image in signed])
    for correlation in CORRELATIONS if len(signed) > 1 else ():
        members: dict[int, list[str]] = {}
        for image, number in zip(signed, _single_linkage(layouts, correlation), strict=True):
            members.setdefault(number, []).append(image)
        groups = [*members.values(), *unsigned]
        if len(groups) >= fewest and max(map(len, groups)) <= LARGEST_GROUP * len(images):
            return groups
        if correlation == CORRELATIONS[0]:
            log.warning("The photos show too few scenes, so figures and intervals are optimistic for other scenes.")
    return [[image] for image in images]


def _single_linkage(layouts: np.ndarray, correlation: float) -> np.ndarray:
    """A number for each row, shared by those that a chain of higher correlations joins."""
    from scipy.sparse import coo_array, csgraph

    numbers = np.arange(count := len(layouts))
    for start in range(0, count, ROWS_AT_ONCE):
        alike = np.flatnonzero(layouts[start : start + ROWS_AT_ONCE] @ layouts[start:].T > correlation)
        rows, columns = np.divmod(alike, count - start)
        links = coo_array((np.ones(len(rows)), (numbers[rows + start], numbers[columns + start])), (count, count))
        numbers = csgraph.connected_components(links, directed=False)[1][numbers]
    return numbers

"""Splits training photos into folds."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...features.images.signatures import layout
from ...store.tables import Store
from ..ingest.contents import stored_signatures
from ..retrieval.candidates import image_names
from .examples import TrainingData
from .weights import declared_name

log = logging.getLogger(__name__)

CORRELATIONS = (0.9, 0.95, 0.98, 0.995)
"""Above the first, layouts are near-duplicates: a pan by 2% of the width is, and few unrelated photos are. The others
are for photos so alike, as from a fixed camera, that no folds would be left."""
LARGEST_GROUP = 2 / 3
ROWS_AT_ONCE = 256


def assign_folds(store: Store, photos: pl.DataFrame, folds: int, seed: int) -> dict[str, int]:
    """The fold of each image: of those with features, or of all where none has any. Near-duplicates share one."""
    built = photos.filter(pl.col("image_id").is_not_null())
    images = sorted(image_names(built if len(built) else photos).unique(), key=lambda i: fingerprint(seed, i))
    if len(images) < folds:
        raise AffordexError(f"{folds} folds need at least {folds} different photos, and there are {len(images)}.")
    groups = _groups(images, stored_signatures(store, images), folds) if len(built) else [[i] for i in images]
    sizes, fold_of = [0] * folds, {}
    for group in sorted(groups, key=len, reverse=True):
        fold = sizes.index(min(sizes))
        sizes[fold] += len(group)
        fold_of |= dict.fromkeys(group, fold)
    return fold_of


def without_fold(data: Sequence[TrainingData], fold_of: dict[str, int], fold: int) -> list[TrainingData]:
    """What a fold learns from. Labels without a file are held out with the photo whose name and size they declare."""
    held = pl.Series([image for image, number in fold_of.items() if number == fold], dtype=pl.String).implode()
    names = pl.concat(part.photos.filter(image_names(part.photos).is_in(held)).select(declared_name()) for part in data)
    names = names.to_series().implode()
    out = pl.col("image_id").is_in(held).fill_null(declared_name().is_in(names))
    parts = [part.where(part.photos.select(~out).to_series()) for part in data]
    return [part for part in parts if len(part.photos)]


def _groups(images: list[str], signatures: dict[str, bytes], folds: int) -> list[list[str]]:
    """Chains of near-duplicates, at the lowest correlation that leaves enough for the folds."""
    signed, unsigned = [i for i in images if i in signatures], [[i] for i in images if i not in signatures]
    if unsigned:
        log.warning("Photos not checked for near-duplicates: %d. Build their dataset again first.", len(unsigned))
    layouts = np.array([layout(signatures[image]) for image in signed])
    for correlation in CORRELATIONS:
        members: dict[int, list[str]] = {}
        for image, number in zip(signed, _single_linkage(layouts, correlation), strict=True):
            members.setdefault(number, []).append(image)
        groups = [*members.values(), *unsigned]
        if len(groups) >= folds and max(map(len, groups)) <= LARGEST_GROUP * len(images):
            return groups
        if correlation == CORRELATIONS[0]:
            log.warning("Too many photos are near-duplicates to keep them in one fold, so the AP will be optimistic.")
    return [[image] for image in images]


def _single_linkage(layouts: np.ndarray, correlation: float) -> np.ndarray:
    """A number for each row, shared by those that a chain of higher correlations joins."""
    from scipy.sparse import coo_array, csgraph

    numbers = np.arange(count := len(layouts))
    for start in range(0, count, ROWS_AT_ONCE):
        rows, columns = np.nonzero(layouts[start : start + ROWS_AT_ONCE] @ layouts.T > correlation)
        links = coo_array((np.ones(len(rows)), (numbers[rows + start], numbers[columns])), (count, count))
        numbers = csgraph.connected_components(links, directed=False)[1][numbers]
    return numbers

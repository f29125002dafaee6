"""Splits training photos into folds."""

import logging
from collections.abc import Sequence

import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...features.images.duplicates import near_duplicates
from ...store.tables import Store
from ..ingest.contents import stored_signatures
from ..retrieval.candidates import image_names
from .examples import TrainingData
from .weights import declared_name

log = logging.getLogger(__name__)


def assign_folds(store: Store, photos: pl.DataFrame, folds: int, seed: int) -> dict[str, int]:
    """The fold of each image: of those with features, or of all where none has any. Near-duplicates share one."""
    built = photos.filter(pl.col("image_id").is_not_null())
    images = sorted(image_names(built if len(built) else photos).unique(), key=lambda i: fingerprint(seed, i))
    if len(images) < folds:
        raise AffordexError(f"{folds} folds need at least {folds} different photos, and there are {len(images)}.")
    signatures = stored_signatures(store, built["image_id"])
    if len(built) and (unsigned := len(images) - len(signatures)):
        log.warning("Photos not checked for near-duplicates: %d. Build their dataset again first.", unsigned)
    groups = near_duplicates(images, signatures, folds)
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

"""Splits training photos into folds."""

from collections.abc import Sequence

import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ..retrieval.candidates import image_names
from .examples import TrainingData
from .weights import declared_name


def assign_folds(photos: pl.DataFrame, folds: int, seed: int) -> dict[str, int]:
    """The fold of each image: of those with features, or of all where none has any."""
    built = photos.filter(pl.col("image_id").is_not_null())
    images = image_names(built if len(built) else photos).unique()
    if len(images) < folds:
        raise AffordexError(f"{folds} folds need at least {folds} different photos, and there are {len(images)}.")
    return {image: place % folds for place, image in enumerate(sorted(images, key=lambda i: fingerprint(seed, i)))}


def without_fold(data: Sequence[TrainingData], fold_of: dict[str, int], fold: int) -> list[TrainingData]:
    """What a fold learns from. Labels without a file are held out with the photo whose name and size they declare."""
    held = pl.Series([image for image, number in fold_of.items() if number == fold], dtype=pl.String).implode()
    names = pl.concat(part.photos.filter(image_names(part.photos).is_in(held)).select(declared_name()) for part in data)
    names = names.to_series().implode()
    out = pl.col("image_id").is_in(held).fill_null(declared_name().is_in(names))
    parts = [part.where(part.photos.select(~out).to_series()) for part in data]
    return [part for part in parts if len(part.photos)]

"""Splits training photos into folds, and scores with the fold that never saw a photo."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...models import trainable
from ...models.folds import WHOLE, ByFolds
from ...models.scorer import Scorer
from ...store.catalogue import FeatureSettings, Model, listed
from ...store.schemas import WEIGHTS
from ...store.tables import Store
from ..ingest.settings import encoders_of
from ..retrieval.candidates import image_names
from ..scorers import NamedScorer, declared_name, load_scorer, stored_weights
from .examples import Material

FOLDS = "folds"
"""The key of a model's settings that says how many folds it has."""


def weights_key(model_key: str, fold: int) -> str:
    return model_key if fold == WHOLE else f"{model_key}/{fold}"


def assign_folds(photos: pl.DataFrame, folds: int, seed: int) -> dict[str, int]:
    """The fold of each image: of those with features, or of all where none has any."""
    built = photos.filter(pl.col("image_id").is_not_null())
    images = image_names(built if len(built) else photos).unique()
    if len(images) < folds:
        raise AffordexError(f"{folds} folds need at least {folds} different photos, and there are {len(images)}.")
    return {image: place % folds for place, image in enumerate(sorted(images, key=lambda i: fingerprint(seed, i)))}


def without_fold(material: Sequence[Material], fold_of: dict[str, int], fold: int) -> list[Material]:
    """What a fold learns from. Labels without a file are held out with the photo whose name and size they declare."""
    held = pl.Series([image for image, number in fold_of.items() if number == fold], dtype=pl.String).implode()
    names = pl.concat(part.photos.filter(image_names(part.photos).is_in(held)) for part in material)
    names = names.select(declared_name()).to_series().implode()
    out = pl.col("image_id").is_in(held).fill_null(declared_name().is_in(names))
    parts = [part.where(part.photos.select(~out).to_series()) for part in material]
    return [part for part in parts if len(part.photos)]


def load_by_folds(
    store: Store, name: str | NamedScorer | None, settings: FeatureSettings, photos: bool = True
) -> NamedScorer:
    """As `load_scorer`. If the model has folds, a photo that one of them held out is scored by that fold."""
    whole = load_scorer(store, name, settings, photos)
    model = listed(store, Model).get(name) if isinstance(name, str) else None
    if not model or not model.settings.get(FOLDS):
        return whole
    keys = [weights_key(model.key, fold) for fold in range(model.settings[FOLDS])]
    rows = store.scan(WEIGHTS).filter(pl.col("model_key").is_in(keys)).select("model_key", "trained_on").collect()
    seen = dict(rows.iter_rows())
    if len(seen) < len(keys):
        # An exported model leaves its folds behind.
        return whole
    fold_of = {image: fold for fold, key in enumerate(keys) for image in whole.trained_on.difference(seen[key])}
    scorer = ByFolds(fold_of, functools.partial(_load_fold, store, model, settings, whole.scorer))
    return replace(whole, scorer=scorer, trained_on=whole.trained_on.difference(fold_of))


def _load_fold(store: Store, model: Model, settings: FeatureSettings, whole: Scorer, fold: int) -> Scorer:
    if fold == WHOLE:
        return whole
    weights = stored_weights(store, weights_key(model.key, fold))[0]
    kind, encoders = trainable(model.scorer), encoders_of(model.features or settings)
    return kind.load(weights, encoders, msgspec.convert(model.settings, kind.Settings))

"""A model's weights in the store, and the photos that it learned from."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
import safetensors.numpy

from ...domain.ids import fingerprint
from ...models.folds import WHOLE
from ...models.training import Weights
from ...store.forgetting import among
from ...store.schemas import PHOTOS, WEIGHTS
from ...store.tables import Store
from ...store.upkeep import amend

NOTES = "notes.json"
MASKED = "forgotten:"
FOLDS = "folds"
"""The key of a model's settings that says how many folds it has."""


def weights_key(model_key: str, fold: int) -> str:
    return model_key if fold == WHOLE else f"{model_key}/{fold}"


def stored_weights(store: Store, key: str) -> tuple[Weights, frozenset[str]]:
    """A model's weights, and the `training_names` of the photos that it learned from."""
    content, trained_on = store.scan(WEIGHTS).filter(model_key=key).drop("model_key").collect().row(0)
    arrays = safetensors.numpy.load(content)
    notes = json.loads(arrays.pop(NOTES).tobytes())
    return Weights(arrays, notes), frozenset(trained_on)


def save_weights(store: Store, key: str, weights: Weights, trained_on: Sequence[str]) -> None:
    notes = np.frombuffer(json.dumps(weights.notes).encode(), np.uint8)
    arrays = {name: np.asarray(array, order="C") for name, array in weights.arrays.items()}
    row = (key, safetensors.numpy.save({**arrays, NOTES: notes}), list(trained_on))
    store.append(WEIGHTS, pl.DataFrame([row], schema=WEIGHTS.schema, orient="row"))


def declared_name() -> pl.Expr:
    """How labels without a file know a photo: its name and size."""
    return pl.concat_str(
        pl.col("file_name").str.extract(r"([^/]*)$"), "width", "height", separator=" ", ignore_nulls=True
    )


def training_names(photos: pl.DataFrame) -> list[str]:
    """What a model remembers of the photos that it learned from. A name is a weak sign, so bytes decide where both
    sides have them."""
    unseen = pl.when(pl.col("image_id").is_null()).then("labels " + declared_name())
    names = photos.select("image_id", name=declared_name(), unseen=unseen).unpivot()["value"]
    return names.drop_nulls().unique().sort().to_list()


def seen_in_training(trained_on: frozenset[str]) -> pl.Expr:
    names = pl.Series(list(trained_on), dtype=pl.String).implode()
    return pl.coalesce("image_id", declared_name()).is_in(names) | ("labels " + declared_name()).is_in(names)


def mask_photos(store: Store, photo_ids: set[str]) -> None:
    """Puts one-way digests in place of these photos' `training_names`, in every model.

    Without any trace, a photo that is built again would pass for a test photo of a model that learned from it.
    """
    if masks := _masks(store.scan(PHOTOS).filter(among(pl.col("photo_id"), photo_ids)).collect()):
        masked = pl.col("trained_on").list.eval(pl.element().replace(masks).sort())
        amend(store, WEIGHTS, learned_from(set(masks)), lambda rows: rows.with_columns(masked))


def unmasked(store: Store, trained_on: Iterable[str]) -> set[str]:
    """With the names of those forgotten photos that the store has again."""
    names = set(trained_on)
    if any(name.startswith(MASKED) for name in names):
        names |= {name for name, digest in _masks(store.scan(PHOTOS).collect()).items() if digest in names}
    return names


def mask(name: str) -> str:
    return MASKED + fingerprint(name)


def _masks(photos: pl.DataFrame) -> dict[str, str]:
    """The digest of each name by which a model may know these photos, from their files or from labels alone."""
    either = pl.concat([photos, photos.with_columns(image_id=pl.lit(None, pl.String))])
    return {name: mask(name) for name in training_names(either)}


def learned_from(names: set[str]) -> pl.Expr:
    """Picks the rows of `weights` that list any of these names."""
    return pl.col("trained_on").list.eval(among(pl.element(), names)).list.any()

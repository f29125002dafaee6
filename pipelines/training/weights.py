"""A model's weights in the store, and the photos that it learned from."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl
import safetensors.numpy

from ...models.folds import WHOLE
from ...models.training import Weights
from ...store.schemas import WEIGHTS
from ...store.tables import Store

NOTES = "notes.json"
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

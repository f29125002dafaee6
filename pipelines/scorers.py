"""Turns a model's name into a scorer for a dataset's features."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import msgspec
import numpy as np
import polars as pl
import safetensors.numpy

from ..domain.errors import AffordexError, unknown
from ..domain.ids import fingerprint
from ..features.bank import bank_id
from ..models import BUILT_IN, built_in, trainable
from ..models.scorer import Scorer
from ..models.training import Weights
from ..store.catalogue import FeatureSettings, Model, listed
from ..store.schemas import WEIGHTS
from ..store.tables import Store
from .settings import encoders_of

DEFAULT_MODEL = "zero-shot"
NOTES = "notes.json"


@dataclass(frozen=True)
class NamedScorer:
    name: str
    key: str
    """Changes whenever the scores could."""
    scorer: Scorer
    trained_on: frozenset[str] = frozenset()
    """The `training_names` of the photos that it learned from."""


def load_scorer(
    store: Store, name: str | NamedScorer | None, settings: FeatureSettings, photos: bool = True
) -> NamedScorer:
    """`photos` says whether the dataset has any, or labels alone."""
    if isinstance(name, NamedScorer):
        return name
    name = name or DEFAULT_MODEL
    if name in BUILT_IN:
        key = fingerprint(name, version("affordex"), bank_id())
        return NamedScorer(name, key, built_in(name, encoders_of(settings)))
    models = listed(store, Model)
    if not (model := models.get(name)):
        raise unknown("model", name, [*BUILT_IN, *models.entries])
    if model.features and photos:
        require_same_features(f"The model {name}", model.features, "this dataset", settings)
    content, trained_on = store.scan(WEIGHTS).filter(model_key=model.key).drop("model_key").collect().row(0)
    kind = trainable(model.scorer)
    encoders = encoders_of(model.features) if model.features else []
    scorer = kind.load(_unpack(content), encoders, msgspec.convert(model.settings, kind.Settings))
    return NamedScorer(name, model.key, scorer, frozenset(trained_on))


def keep_weights(store: Store, key: str, weights: Weights, trained_on: Sequence[str]) -> None:
    notes = np.frombuffer(json.dumps(weights.notes).encode(), np.uint8)
    arrays = {name: np.asarray(array, order="C") for name, array in weights.arrays.items()}
    row = (key, safetensors.numpy.save({**arrays, NOTES: notes}), list(trained_on))
    store.append(WEIGHTS, pl.DataFrame([row], schema=WEIGHTS.schema, orient="row"))


def require_same_features(whose: str, needed: FeatureSettings, other: str, offered: FeatureSettings) -> None:
    """Vectors of two encoders never meet, and one detector's confidences do not mean another's."""
    if lacking := [encoder.name for encoder in needed.encoders if encoder.id not in {e.id for e in offered.encoders}]:
        flags = " ".join(f"--encoder {encoder.name}" for encoder in needed.encoders)
        raise AffordexError(f"{whose} uses the encoder {lacking[0]}, which {other} lacks. Build it with {flags}.")
    if needed.depth != offered.depth:
        kinds = ("colour photos", "depth maps")
        raise AffordexError(f"{whose} is for {kinds[needed.depth]}, and {other} has {kinds[offered.depth]}.")
    if needed.detector_id != offered.detector_id:
        raise AffordexError(
            f"{whose} uses the detector {needed.detector_id}, and {other} has {offered.detector_id}. "
            "Build both with the same one."
        )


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


def seen_in_training(scorer: NamedScorer) -> pl.Expr:
    names = pl.Series(list(scorer.trained_on), dtype=pl.String).implode()
    return pl.coalesce("image_id", declared_name()).is_in(names) | ("labels " + declared_name()).is_in(names)


def _unpack(content: bytes) -> Weights:
    arrays = safetensors.numpy.load(content)
    notes = json.loads(arrays.pop(NOTES).tobytes())
    return Weights(arrays, notes)

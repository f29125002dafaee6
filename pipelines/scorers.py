"""Turns a model's name into a scorer for a dataset's features."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

import msgspec
import numpy as np
import polars as pl
import safetensors.numpy

from ..domain.errors import AffordexError, unknown
from ..domain.ids import fingerprint
from ..features.detectors.owlvit import TILED
from ..features.language.attributes import lookup_id
from ..models import BUILT_IN, built_in, hd, trainable
from ..models.scorer import Scorer
from ..models.training import Weights
from ..store.catalogue import EncoderSetting, FeatureSettings, Model, listed
from ..store.schemas import WEIGHTS
from ..store.tables import Store
from .enrolment.rows import Enrolments
from .ingest.settings import encoders_of

log = logging.getLogger(__name__)

DEFAULT_MODEL = "zero-shot"
HD = "hd"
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
    """Without a name: zero-shot, with whatever is enrolled. `photos` says whether there are any, or labels alone."""
    if isinstance(name, NamedScorer):
        return name
    if name in BUILT_IN:
        return NamedScorer(name, _built_in_key(name), built_in(name, encoders_of(settings)))
    models = listed(store, Model)
    if not name:
        enrolled = models.get(enrolled_name(settings.depth))
        if enrolled and enrolled.scorer == HD and photos:
            if _shared_encoders(enrolled, settings):
                return _hd_scorer(store, f"{DEFAULT_MODEL}+enrolled", enrolled, settings)
            log.warning("The enrolled tools are left out: they were enrolled with other encoders than these photos'.")
        return load_scorer(store, DEFAULT_MODEL, settings)
    if not (model := models.get(name)):
        raise unknown("model", name, [*BUILT_IN, *models.entries])
    if model.scorer == HD and model.features:
        if not photos:
            raise AffordexError(f"The model {name} needs photos, and these are known by their labels alone.")
        # Enrolments serve any of their encoders, and tiles change nothing in what a box's features mean.
        needed = replace(model.features, encoders=_shared_encoders(model, settings) or model.features.encoders)
        require_same_features(f"The model {name}", _untiled(needed), "this dataset", _untiled(settings))
        return _hd_scorer(store, name, model, settings)
    if model.features and photos:
        # A model that learned from true boxes alone has seen no detector, so any will do.
        detector = settings if model.settings.get("boxes") == "true" else model.features
        needed = replace(model.features, detector_id=detector.detector_id)
        require_same_features(f"The model {name}", needed, "this dataset", settings)
    weights, trained_on = stored_weights(store, model.key)
    kind = trainable(model.scorer)
    encoders = encoders_of(model.features or settings)
    scorer = kind.load(weights, encoders, msgspec.convert(model.settings, kind.Settings))
    return NamedScorer(name, model.key, scorer, trained_on)


def enrolled_name(depth: bool) -> str:
    """The model that `enroll` teaches and `find` asks when none is named."""
    return "enrolled-depth" if depth else "enrolled"


def derived_weights(model: Model, rows: Enrolments) -> Weights:
    """What an `hd` model makes of its enrolments."""
    assert model.features
    encoders = encoders_of(model.features)
    lessons = rows.lessons([encoder.id for encoder in encoders], model.purposes)
    return hd.derive(lessons, encoders, msgspec.convert(model.settings, hd.Settings))


def stored_weights(store: Store, key: str) -> tuple[Weights, frozenset[str]]:
    """A model's weights, and the `training_names` of the photos that it learned from."""
    content, trained_on = store.scan(WEIGHTS).filter(model_key=key).drop("model_key").collect().row(0)
    return _unpack(content), frozenset(trained_on)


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


def _built_in_key(name: str) -> str:
    return fingerprint(name, version("affordex"), lookup_id())


def _hd_scorer(store: Store, name: str, model: Model, offered: FeatureSettings) -> NamedScorer:
    assert model.features
    features = replace(model.features, encoders=_shared_encoders(model, offered))
    weights, trained_on = stored_weights(store, model.key)
    if features != model.features or weights.notes["revision"] != hd.revision():
        weights = derived_weights(replace(model, features=features), Enrolments.stored(store, model.enrolments))
    scorer = hd.load(weights, encoders_of(features), msgspec.convert(model.settings, hd.Settings))
    return NamedScorer(name, fingerprint(model.key, hd.revision(), _built_in_key(DEFAULT_MODEL)), scorer, trained_on)


def _shared_encoders(model: Model, offered: FeatureSettings) -> tuple[EncoderSetting, ...]:
    ids = {encoder.id for encoder in offered.encoders}
    return tuple(encoder for encoder in (model.features.encoders if model.features else ()) if encoder.id in ids)


def _untiled(settings: FeatureSettings) -> FeatureSettings:
    return replace(settings, detector_id=settings.detector_id.removesuffix(TILED))


def _unpack(content: bytes) -> Weights:
    arrays = safetensors.numpy.load(content)
    notes = json.loads(arrays.pop(NOTES).tobytes())
    return Weights(arrays, notes)

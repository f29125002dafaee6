"""Turns a model's name into a scorer for a dataset's features."""

import functools
import logging
from dataclasses import dataclass, replace

import msgspec
import polars as pl

from ..domain.errors import AffordexError, unknown
from ..domain.ids import fingerprint
from ..features.detectors.merged import ID_SEPARATOR
from ..features.detectors.owlvit import TILED
from ..models import BUILT_IN, SCORERS, code_id, hd
from ..models.folds import WHOLE, ByFolds
from ..models.scorer import Scorer
from ..store.catalogue import FeatureSettings, Model, listed
from ..store.schemas import PHOTOS, WEIGHTS
from ..store.tables import Store
from .enrolment.rows import Enrolments, derived_weights
from .ingest.carry_over import with_other_files
from .ingest.settings import encoders_of, require_same_features
from .ingest.weights import require_same_weights
from .training.weights import FOLDS, stored_weights, unmasked, weights_key

log = logging.getLogger(__name__)

DEFAULT_MODEL = "zero-shot"


@dataclass(frozen=True)
class NamedScorer:
    name: str
    key: str
    """Changes whenever the scores could."""
    scorer: Scorer
    trained_on: frozenset[str] = frozenset()
    """The `training_names` of the photos that it learned from."""


def load_scorer(
    store: Store,
    name: str | NamedScorer | None,
    settings: FeatureSettings,
    photos: bool = True,
    by_folds: bool = False,
) -> NamedScorer:
    """Without a name: the default scorer, with whatever is enrolled.

    `photos` says whether there are any, or labels alone. With `by_folds`, a photo that one of the model's folds held
    out is scored by that fold.
    """
    if isinstance(name, NamedScorer):
        return name
    require_same_weights(store, settings)
    if name in BUILT_IN:
        scorer = SCORERS[name].module.load(None, encoders_of(settings), None)
        return NamedScorer(name, fingerprint(name, code_id()), scorer)
    models = listed(store, Model)
    if not name:
        enrolled = models.get(name := enrolled_name(settings.depth))
        if enrolled and enrolled.enrolments and photos:
            try:
                _usable_features(name, enrolled, settings, photos)
            except AffordexError as misfit:
                log.warning("The enrolled tools are left out. %s", misfit)
            else:
                return replace(load_scorer(store, name, settings), name=f"{DEFAULT_MODEL}+enrolled")
        return load_scorer(store, DEFAULT_MODEL, settings)
    if not (model := models.get(name)):
        raise unknown("model", name, [*BUILT_IN, *models.entries])
    features, entry = _usable_features(name, model, settings, photos), msgspec.json.encode(model)
    load = functools.cache(functools.partial(_load, store, name, entry, features, store.stamp(PHOTOS)))
    whole = load(WHOLE)
    if not (by_folds and (fold_of := _held_out(store, model, whole.trained_on))):
        return whole
    scorer = ByFolds(fold_of, lambda fold: load(fold).scorer)
    return replace(whole, scorer=scorer, trained_on=whole.trained_on.difference(fold_of))


def enrolled_name(depth: bool) -> str:
    """The model that `enroll` teaches and `find` asks when none is named."""
    return "enrolled-depth" if depth else "enrolled"


def _usable_features(name: str, model: Model, offered: FeatureSettings, photos: bool) -> FeatureSettings:
    """The features that the model will read of those `offered`. Refuses features that do not suit it."""
    if model.enrolments and not photos:
        raise AffordexError(f"The model {name} needs photos, and these are known by their labels alone.")
    if not (model.features and photos):
        return model.features or offered
    needed = model.features
    # A model that learned from true boxes alone has seen no detector, so any will do.
    same_detector = model.settings.get("boxes") == "true"
    if model.enrolments:
        # Enrolments serve any of their encoders, and the boxes of any detector that they share a part with.
        shared = tuple(encoder for encoder in needed.encoders if encoder.id in {e.id for e in offered.encoders})
        needed = replace(needed, encoders=shared or needed.encoders)
        same_detector = not _parts(needed).isdisjoint(_parts(offered))
    checked = replace(needed, detector_id=offered.detector_id) if same_detector else needed
    require_same_features(f"The model {name}", checked, "this dataset", offered)
    return needed


def _parts(settings: FeatureSettings) -> set[str]:
    return {part.removesuffix(TILED) for part in settings.detector_id.split(ID_SEPARATOR)}


@functools.lru_cache(4)
def _load(store: Store, name: str, entry: bytes, features: FeatureSettings, stamp: object, fold: int) -> NamedScorer:
    """A process keeps a model from one search to the next, until its `entry` in the catalogue or the photos change."""
    model = msgspec.json.decode(entry, type=Model)
    weights, trained_on = stored_weights(store, weights_key(model.key, fold))
    if model.enrolments and (features != model.features or weights.notes["revision"] != hd.revision()):
        weights = derived_weights(replace(model, features=features), Enrolments.stored(store, model.enrolments))
    if model.spellings:
        weights = replace(weights, notes={**weights.notes, "spellings": model.spellings})
    module = SCORERS[model.scorer].module
    scorer = module.load(weights, encoders_of(features), msgspec.convert(model.settings, module.Settings))
    return NamedScorer(name, model.key, scorer, with_other_files(store, unmasked(store, trained_on)))


def _held_out(store: Store, model: Model, trained_on: frozenset[str]) -> dict[str, int]:
    """The fold that held out each image. An exported model leaves its folds behind, and has none."""
    keys = [weights_key(model.key, fold) for fold in range(model.settings.get(FOLDS, 0))]
    if not keys:
        return {}
    rows = store.scan(WEIGHTS).filter(pl.col("model_key").is_in(keys)).select("model_key", "trained_on").collect()
    seen = {key: with_other_files(store, unmasked(store, images)) for key, images in rows.iter_rows()}
    if len(seen) < len(keys):
        return {}
    return {image: fold for fold, key in enumerate(keys) for image in trained_on.difference(seen[key])}

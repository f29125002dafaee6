"""Derives an `hd` model from its enrolments, and makes it visible."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace

import msgspec
import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...models import BUILT_IN, hd
from ...queries.connection import connect, fetch
from ...store.catalogue import FeatureSettings, Model, listed
from ...store.tables import Location, Store
from ..scorers import HD, derived_weights, enrolled_name, keep_weights, training_names
from .rows import Enrolments


def empty_model(features: FeatureSettings, settings: hd.Settings) -> Model:
    return Model("", HD, msgspec.to_builtins(settings), 0, {}, features, (), (), {}, 0, 0)


def check_model_name(name: str) -> None:
    if not name.strip() or name in BUILT_IN:
        raise AffordexError(f"A model cannot be named {name!r}. Choose another name.")


def keyed(model: Model) -> Model:
    """The model under the key of what it is derived from."""
    features = model.features and asdict(model.features)
    return replace(
        model, key=fingerprint(HD, hd.revision(), model.settings, features, model.enrolments, model.purposes)
    )


def revise(store: Store, name: str, change: Callable[[Model | None], Model | None]) -> Model | None:
    """Publishes what `change` makes of the model. If another writer came first, it changes what that one left."""
    while True:
        started, models = time.perf_counter(), listed(store, Model)
        before = models.get(name)
        if model := change(before):
            model = keyed(model)
            if before and before.key == model.key:
                return before
            rows = Enrolments.stored(store, model.enrolments)
            keep_weights(store, model.key, derived_weights(model, rows), training_names(rows.marks))
            marked = rows.marks.drop_nulls("tool")
            model = replace(
                model,
                tasks=tuple(marked["tool"].unique().sort()),
                pairs=marked.n_unique(["tool", "view_id"]),
                seconds=time.perf_counter() - started,
            )
        if models.publish(name, model):
            return model


def enrolled_tools(name: str | None = None, *, store: Location = None) -> pl.DataFrame:
    """tool, examples, photos and purposes."""
    source, name = Store.open(store), name or enrolled_name(depth=False)
    only_hd(name, listed(source, Model)[name])
    return fetch(connect(source), "status/enrolled_tools", model=name)


def only_hd(name: str, model: Model | None) -> Model | None:
    if model and model.scorer != HD:
        raise AffordexError(f"The model {name} is a {model.scorer} model, and only hd models have enrolled tools.")
    return model

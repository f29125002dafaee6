"""Derives an `hd` model from its enrolments, and makes it visible."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace

import msgspec
import polars as pl

from ...domain.errors import AffordexError
from ...domain.ids import fingerprint
from ...models import BUILT_IN, ENROLLER, hd
from ...queries.connection import connect, fetch
from ...store.catalogue import FeatureSettings, Model, listed, update
from ...store.forgetting import among, values
from ...store.photo_files import remove_pictures
from ...store.schemas import ENROLMENTS
from ...store.tables import Location, Store
from ..enrolment.rows import derived_weights
from ..scorers import enrolled_name
from ..training.weights import save_weights, training_names
from .rows import Enrolments, stored_marks


def empty_model(features: FeatureSettings, settings: hd.Settings) -> Model:
    return Model("", ENROLLER, msgspec.to_builtins(settings), 0, {}, features, (), (), {}, 0, 0)


def check_model_name(name: str) -> None:
    if not name.strip() or name in BUILT_IN:
        raise AffordexError(f"A model cannot be named {name!r}. Choose another name.")


def keyed(model: Model) -> Model:
    """The model under the key of what it is derived from."""
    features = model.features and asdict(model.features)
    return replace(
        model, key=fingerprint(ENROLLER, hd.revision(), model.settings, features, model.enrolments, model.purposes)
    )


def revise(store: Store, name: str, change: Callable[[Model | None], Model | None]) -> Model | None:
    """Publishes what `change` makes of the model, with weights that are derived from its enrolments.

    Photos that were kept for examples that it loses go with them.
    """

    def derived(before: Model | None) -> Model | None:
        started = time.perf_counter()
        if not (model := change(before)):
            return None
        model = keyed(model)
        if before and before.key == model.key:
            return replace(before, spellings=model.spellings)
        rows = Enrolments.stored(store, model.enrolments)
        save_weights(store, model.key, derived_weights(model, rows), training_names(rows.marks))
        marked = rows.marks.drop_nulls("tool")
        tools, pairs = tuple(marked["tool"].unique().sort()), marked.n_unique(["tool", "view_id"])
        return replace(model, tasks=tools, pairs=pairs, seconds=time.perf_counter() - started)

    earlier = listed(store, Model).get(name)
    revised = update(store, Model, name, derived)
    if removed := set(earlier.enrolments if earlier else ()).difference(revised.enrolments if revised else ()):
        rows = store.scan(ENROLMENTS).filter(among(pl.col("enrolment_id"), removed))
        remove_pictures(store, values(rows, "image_id"))
    return revised


def without(store: Store, model: Model | None, gone: pl.Expr) -> Model | None:
    """The model as if some rows of `enrolments` had never been enrolled. None if it has no tool left."""
    kept = stored_marks(store, model.enrolments if model else []).filter(~gone.fill_null(False))
    if not model or not (tools := set(kept["tool"].drop_nulls())):
        return None
    purposes = {tool: said for tool, said in model.purposes.items() if tool in tools}
    spellings = {tool: typed for tool, typed in model.spellings.items() if tool in tools}
    return replace(model, enrolments=tuple(kept["enrolment_id"].sort()), purposes=purposes, spellings=spellings)


def enrolled_tools(name: str | None = None, *, store: Location = None) -> pl.DataFrame:
    """tool, examples, photos and purposes."""
    source, name = Store.open(store), name or enrolled_name(depth=False)
    only_enrolled(name, model := listed(source, Model)[name])
    return fetch(connect(source), "status/enrolled_tools", model=name).with_columns(
        pl.col("tool").replace(model.spellings)
    )


def only_enrolled(name: str, model: Model | None) -> Model | None:
    if model and not model.enrolments:
        raise AffordexError(f"The model {name} is a {model.scorer} model, and only hd models have enrolled tools.")
    return model

"""A scorer that goes to another process by name, since its caches and networks belong to one process and device."""

from dataclasses import dataclass, field
from typing import Any

from ...domain.errors import AffordexError
from ...models import code_id
from ...store.catalogue import FeatureSettings
from ...store.tables import Store
from ..scorers import NamedScorer, load_scorer


@dataclass(frozen=True)
class _Portable(NamedScorer):
    source: tuple[Store, str | None, FeatureSettings, bool] = field(kw_only=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_again, (self.name, (self.key, code_id()), *self.source)


def portable_scorer(
    store: Store, name: str | NamedScorer | None, settings: FeatureSettings, photos: bool
) -> NamedScorer:
    """As `load_scorer` by folds. A worker that is sent the result loads the same scorer from the store."""
    if isinstance(name, NamedScorer):
        return name
    return _Portable(
        **vars(load_scorer(store, name, settings, photos, by_folds=True)), source=(store, name, settings, photos)
    )


def _load_again(
    shown: str, key: tuple[str, str], store: Store, name: str | None, settings: FeatureSettings, photos: bool
) -> NamedScorer:
    scorer = load_scorer(store, name, settings, photos, by_folds=True) if store.exists() else None
    if not scorer or (scorer.key, code_id()) != key:
        raise AffordexError(
            f"A worker does not see the same model {shown} in {store.root}. Each node needs that store and this "
            "version of Affordex, and the model must not change while it scores."
        )
    return scorer

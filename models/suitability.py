"""How well each of the bank's objects, and each class of a detector, suits a task."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.language.attributes import TEMPERATURE, likeness
from ..features.language.bank import bank
from ..features.language.bank.names import exactly_named, kinds_of, object_named

UNLISTED = 0.04
"""The most that an object which the entry does not list can weigh."""
LIKENESS = 1.5
KIND_WEIGHT = 0.8


@dataclass(frozen=True, eq=False)
class Suitability:
    listed: dict[str, float]
    weights: np.ndarray
    """One for each object of the bank."""
    outside: dict[str, float]
    """The entry's objects that the bank lacks."""

    def of_classes(self, names: Sequence[str]) -> np.ndarray:
        """The empty name, for no class, has 0."""
        return np.array([self.of_class(name) if name else 0 for name in names], np.float32)

    def of_class(self, name: str) -> float:
        if name.lower() in self.listed:
            own = self.listed[name.lower()]
        else:
            index = object_named(name)
            own = self.weights.min() if index is None else self.weights[index]
        return float(max(own, KIND_WEIGHT * self.weights[kinds_of(name)].max(initial=0)))


@functools.lru_cache(4096)
def suitability(entry: TaskEntry) -> Suitability:
    """An object that the entry does not list ranks below those that it does, by its likeness to them."""
    listed = dict(zip((name.lower() for name in entry.objects), entry.weights, strict=True))
    known, outside = np.zeros(len(bank()), np.float32), {}
    for name, weight in listed.items():
        if (index := exactly_named(name)) is None:
            outside[name] = weight
        else:
            known[index] = max(known[index], weight)
    if not known.any():
        return Suitability(listed, known + 1e-6, outside)
    alike = np.where(known > 0, -np.inf, likeness(known))
    rest = min(*listed.values(), UNLISTED) * np.exp(LIKENESS * (alike - alike.max()) / TEMPERATURE)
    return Suitability(listed, np.where(known > 0, known, rest).astype(np.float32), outside)

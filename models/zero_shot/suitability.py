"""How well each of the bank's objects, and each class of a detector, suits a task's entry."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.language.bank import bank
from ...features.language.bank.names import family, index_of, named, places, spelling
from ...features.language.requests import STAND_IN, Request, understand
from .coefficients import FITTED


@dataclass(frozen=True, eq=False)
class Suitability:
    request: Request
    weights: np.ndarray
    """One for each object of the bank. Those that the entry does not list only order the tail of a ranking."""
    listed: np.ndarray
    stand_ins: np.ndarray
    excluded: np.ndarray
    outside: dict[str, float]
    """The entry's objects that the bank lacks."""

    def of_classes(self, names: Sequence[str]) -> np.ndarray:
        """The empty name, for no class, has 0."""
        outside = {spelling(name): weight for name, weight in self.outside.items()}
        return np.asarray(
            [
                outside.get(spelling(name), 0 if (place := class_object(name)) is None else self.weights[place])
                for name in names
            ],
            np.float32,
        )


@functools.lru_cache(4096)
def suitability(entry: TaskEntry) -> Suitability:
    request, outside = understand(entry.task), {}
    weights, (stand_ins, excluded) = np.zeros(len(bank()), np.float32), np.zeros((2, len(bank())), bool)
    listed = [(named(name)[:1], name, weight) for name, weight in zip(entry.objects, entry.weights, strict=True)]
    # A name stands for its kinds too, unless one has a weight of its own.
    for known, name, weight in sorted(listed, key=lambda item: (bool(item[0]) and -len(family(item[0][0])), item[2])):
        if known:
            weights[family(known[0])] = weight
            stand_ins[family(known[0])] = name in request.stand_ins if entry.source == "bank" else weight < STAND_IN
        else:
            outside[name] = weight
    for name in request.conditions.excluded:
        excluded[family(name)] = True
    known = weights > 0
    if entry.source == "bank" and request.all_weights is not None:
        weights = np.where(known, weights, request.all_weights).astype(np.float32)
    stand_ins |= ~known | (weights < FITTED["selection"]["least weight"])
    return Suitability(request, weights * ~excluded, known & ~excluded, stand_ins, excluded, outside)


def least_weight(entry: TaskEntry) -> float:
    """An object that the bank gives less weight than this may be a near miss, and is no answer."""
    return FITTED["selection"]["least weight"] * (entry.source == "bank")


def class_objects(names: Sequence[str]) -> np.ndarray:
    """Each class's place in the bank, or -1."""
    return np.array([-1 if (place := class_object(name)) is None else place for name in names], np.intp)


@functools.lru_cache(4096)
def class_object(name: str) -> int | None:
    """The place in the bank of a detector's or a label's class."""
    if (place := index_of(name)) is not None or not spelling(name):
        return place
    request = understand(name.lower().replace("_", " "))
    return next((places()[name] for name in request.weights if request.by_name and name in places()), None)

"""Finds the bank's objects by name."""

import functools
from collections import defaultdict

import numpy as np

from ..sentences import embed_sentences
from . import bank
from .meanings import meanings

SAME_THING = 0.8


@functools.lru_cache(4096)
def object_named(name: str) -> int | None:
    """The index of the object with this name, in these or nearly the same words."""
    if (index := exactly_named(name)) is not None:
        return index
    similarity = meanings().names @ embed_sentences([name])[0]
    return int(meanings().name_objects[similarity.argmax()]) if similarity.max() >= SAME_THING else None


def exactly_named(name: str) -> int | None:
    plain = name.lower().replace("_", " ").replace("-", " ")
    forms = (plain, plain.removesuffix("s"), plain.removesuffix("es"))
    return next((_indices()[form] for form in forms if form in _indices()), None)


def kinds_of(name: str) -> np.ndarray:
    """The objects that a general name covers, besides its own: `knife` covers a bread knife."""
    return np.array(_endings().get(name.lower(), []), np.intp)


@functools.cache
def _indices() -> dict[str, int]:
    others = {name: index for index, item in reversed(list(enumerate(bank()))) for name in item.names}
    own = {item.name: index for index, item in enumerate(bank())}
    return {name.replace("-", " "): index for name, index in [*others.items(), *own.items()]}


@functools.cache
def _endings() -> dict[str, list[int]]:
    endings = defaultdict(list)
    for index, item in enumerate(bank()):
        words = item.name.split()
        for ending in {*item.names, *(" ".join(words[start:]) for start in range(len(words)))}:
            endings[ending].append(index)
    return endings

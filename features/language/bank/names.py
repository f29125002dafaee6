"""Finds the bank's objects by name, and their kinds."""

import functools
import re
from collections import defaultdict

import numpy as np

from . import bank, contents

PLURALS = {"ies": "y", "ves": "f", "ives": "ife", "es": "", "s": "", "men": "man", "children": "child", "mice": "mouse"}
PLURALS |= {"geese": "goose", "feet": "foot", "teeth": "tooth", "cacti": "cactus"}


def named(text: str) -> tuple[str, ...]:
    """The objects and categories that have this name, the likeliest first. Spaces and the plural do not count."""
    key = spelling(text)
    singulars = (key.removesuffix(end) + own for end, own in reversed(PLURALS.items()) if key.endswith(end))
    return next((found for form in (key, *singulars, f"{key}s") if (found := spellings().get(form))), ())


def index_of(text: str) -> int | None:
    """The place in the bank of the likeliest object with this name."""
    return next((places()[name] for name in named(text) if name in places()), None)


@functools.cache
def family(name: str) -> np.ndarray:
    """The places in the bank of an object or category and of all its kinds: a mug is a cup, a hot dog no dog."""
    own = [places()[name]] if name in places() else []
    return np.unique(np.concatenate([np.array(own, np.intp), *map(family, kinds()[name])]))


def spelling(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


@functools.cache
def places() -> dict[str, int]:
    return {item.name: place for place, item in enumerate(bank())}


@functools.cache
def kinds() -> dict[str, list[str]]:
    """The nearest kinds of each object and category."""
    below = defaultdict(list)
    for name, parents in contents().kind_of.items():
        for parent in parents:
            below[parent].append(name)
    return below


@functools.cache
def spellings() -> dict[str, tuple[str, ...]]:
    own = [(name, name) for name in (*places(), *contents().categories)]
    others = [(other, item.name) for item in sorted(bank(), key=lambda item: -item.common) for other in item.names]
    found = defaultdict(dict)
    for text, name in own + others:
        found[spelling(text)][name] = None
    return {key: tuple(names) for key, names in found.items()}

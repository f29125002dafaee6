"""The shipped bank of objects. It is model-written, from general knowledge.

The TOML files are its source. `scripts/fit_language.py` makes `fitted.safetensors` from them, and only that is read.
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from safetensors import safe_open

FITTED = Path(__file__).with_name("fitted.safetensors")
COEFFICIENTS_FILE = FITTED.with_name("coefficients.json")
COEFFICIENTS = msgspec.json.decode(COEFFICIENTS_FILE.read_bytes(), type=dict[str, float])
"""How a request is read beyond the classifier. `scripts/fit_requests.py` fits them."""
CONTENTS = "contents.json"


@dataclass(frozen=True)
class BankObject:
    name: str
    names: tuple[str, ...]
    """Its synonyms."""
    seen_as: str
    """The name by which an encoder is asked for it."""
    common: int
    """From 1, for rare, to 3, for seen all the time."""
    looks: tuple[str, ...]
    uses: tuple[str, ...]
    """Its first few example requests that are jobs."""


@dataclass(frozen=True)
class Contents:
    id: str
    """Changes with any of the fitted arrays."""
    source_id: str
    """Stands for the TOML files that they were fitted to."""
    objects: tuple[BankObject, ...]
    categories: tuple[str, ...]
    """General names, such as `fruit`, that no box is recognised as."""
    kind_of: dict[str, tuple[str, ...]]
    """The nearest more general names of each object and category."""
    jobs: tuple[str, ...]
    """The jobs that a stand-in can do."""
    stems: tuple[str, ...]
    """Of all the words in the bank."""
    openers: frozenset[str]
    """Words that start a request and no name: verbs, and states such as 'thirsty'."""


@functools.cache
def contents() -> Contents:
    return msgspec.json.decode(fitted(CONTENTS).tobytes(), type=Contents)


def bank() -> tuple[BankObject, ...]:
    return contents().objects


def bank_id() -> str:
    return contents().id


@functools.cache
def fitted(name: str) -> np.ndarray:
    """One of the fitted arrays. A large matrix is stored in 8 bits, with a scale for each row."""
    with safe_open(FITTED, "np") as file:
        array = file.get_tensor(name)
        return array * file.get_tensor(f"{name} scale") if array.dtype == np.int8 else array


def is_fitted(name: str) -> bool:
    with safe_open(FITTED, "np") as file:
        return name in file.keys()  # noqa: SIM118  It is no dict

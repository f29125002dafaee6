"""All that a `context` model learned, and its form as arrays."""

import dataclasses
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from ...domain.tasks import TaskEntry
from ..training import Weights
from .preference import Preference
from .prototypes import Prototypes
from .rescorer import Calibrator, Rescorer

STORED_AS = {"calibrator": "reader", "prototypes": "looks", "rescorer": "identity"}
"""The keys under which the fields of `Learned` are stored, where they differ."""


@dataclass(frozen=True)
class Words:
    classes: tuple[str, ...]
    """A labelled box without a class counts as the task that it is preferred for."""
    tasks: tuple[tuple[TaskEntry, ...], ...]
    """Each task, and then the other words that the user gave for it."""
    encoders: tuple[str, ...]
    """The id that belongs to each of the `prototypes`."""


@dataclass(frozen=True)
class Learned:
    preference: Preference
    unobserved: np.ndarray
    """T x C: the probability for a class that was never preferred for the task."""
    calibrator: Calibrator
    prototypes: tuple[Prototypes, ...]
    rescorer: Rescorer | None
    """None without photos to learn from."""
    thresholds: np.ndarray
    """For labelled boxes, and for detected ones."""


def as_weights(words: Words, learned: Learned) -> Weights:
    return Weights(dict(_arrays(learned, "")), msgspec.to_builtins(words))


def from_weights(weights: Weights) -> tuple[Words, Learned]:
    return msgspec.convert(weights.notes, Words), _rebuilt(Learned, "", weights.arrays)


def _key(path: str, name: str | int) -> str:
    return f"{path}/{name if path else STORED_AS.get(str(name), name)}"


def _arrays(value: Any, path: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray):
        yield path, value
    elif value is not None:
        for name, part in enumerate(value) if isinstance(value, tuple) else vars(value).items():
            yield from _arrays(part, _key(path, name))


def _rebuilt(kind: Any, path: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if kind is np.ndarray:
        return arrays[path]
    if dataclasses.is_dataclass(kind):
        parts = typing.get_type_hints(kind).items()
        return typing.cast(Any, kind)(*(_rebuilt(part, _key(path, name), arrays) for name, part in parts))
    inner = typing.get_args(kind)[0]
    children = {name.removeprefix(f"{path}/").partition("/")[0] for name in arrays if name.startswith(f"{path}/")}
    if typing.get_origin(kind) is tuple:
        return tuple(_rebuilt(inner, f"{path}/{place}", arrays) for place in range(len(children)))
    return _rebuilt(inner, path, arrays) if children else None

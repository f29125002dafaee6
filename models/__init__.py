"""Scorers: arrays in, scores out. A module is imported when its scorer is asked for."""

import importlib
from collections.abc import Sequence
from typing import Any, cast

from ..domain.errors import unknown
from ..features.encoders import Encoder
from .scorer import Scorer
from .training import Trainable

BUILT_IN = {"clip": "clip:ClipScorer", "zero-shot": "zero_shot:ZeroShot"}
TRAINABLE = {"context": "context", "taskclip": "taskclip"}


def built_in(name: str, encoders: Sequence[Encoder]) -> Scorer:
    module, scorer = BUILT_IN[name].split(":")
    return getattr(_module(module), scorer)(encoders)


def trainable(name: str) -> Trainable:
    if name not in TRAINABLE:
        raise unknown("scorer to train", name, TRAINABLE)
    return cast(Trainable, _module(TRAINABLE[name]))


def _module(name: str) -> Any:
    return importlib.import_module(f".{name}", __package__)

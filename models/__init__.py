"""Scorers: arrays in, scores out. A module is imported when its scorer is asked for."""

import functools
import importlib
from dataclasses import dataclass
from typing import Literal, cast

from ..domain.ids import fingerprint
from ..features.language.requests import lookup_id
from ..features.runtime.sources import source_id
from .training import ScorerModule


@dataclass(frozen=True)
class Kind:
    module_name: str
    learns_from: Literal["labels", "enrolments"] | None = None
    """None for a built-in scorer, which is a model by itself."""
    needs_torch: bool = False

    @property
    def module(self) -> ScorerModule:
        return cast(ScorerModule, importlib.import_module(f".{self.module_name}", __package__))


SCORERS = {
    "clip": Kind("clip"),
    "zero-shot": Kind("zero_shot"),
    "context": Kind("context", "labels"),
    "taskclip": Kind("taskclip", "labels", needs_torch=True),
    "hd": Kind("hd", "enrolments"),
}
BUILT_IN = [name for name, kind in SCORERS.items() if not kind.learns_from]
LEARNERS = [name for name, kind in SCORERS.items() if kind.learns_from]
[ENROLLER] = [name for name, kind in SCORERS.items() if kind.learns_from == "enrolments"]


@functools.cache
def code_id() -> str:
    """Changes with the source of any scorer, and with the bank."""
    return fingerprint(lookup_id(), source_id(__file__))

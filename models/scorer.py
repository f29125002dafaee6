"""What a scorer is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..domain.tasks import TaskEntry
from .candidates import Candidates


class Recognised(NamedTuple):
    name: str | None
    """What a box shows, if the scorer can tell."""
    stand_in: bool
    """It will do for the job, and is not the proper thing."""


@dataclass(frozen=True)
class Scores:
    score: np.ndarray
    """N values in 0..1. They rank boxes across photos."""
    selected: np.ndarray
    """N decisions: this box suits the task."""
    reason: Callable[[int], str]
    """Why the box at an index has its score, in a few words."""
    recognised: Callable[[int], Recognised] | None = None
    understood: bool = True
    unused: str = ""
    """The request's words that had no part in the scores."""


class Scorer(Protocol):
    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        """Scores one or more boxes for the task `entry.task`. A photo's scores do not depend on the other photos."""
        ...

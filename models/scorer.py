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


@dataclass(frozen=True)
class Leads:
    """Where the search index should look for a scorer's answers to a request."""

    entries: tuple[TaskEntry, ...]
    """Among the boxes that may show these entries' objects."""
    examples: tuple[tuple[str, np.ndarray], ...] = ()
    """Among those that look like K x D vectors of the encoder with that id."""


def leads_of(scorer: Scorer, entry: TaskEntry) -> Leads | None:
    """From the scorer's method `leads`. Without one, or where that gives None, a search scores every photo."""
    return getattr(scorer, "leads", lambda _: None)(entry)

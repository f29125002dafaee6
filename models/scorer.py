"""What a scorer is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..domain.tasks import TaskEntry
from .candidates import Candidates
from .numerics import spans


@dataclass(frozen=True)
class Scores:
    score: np.ndarray
    """N values in 0..1. They rank boxes across photos."""
    selected: np.ndarray
    """N decisions: this box suits the task."""
    reason: Callable[[int], str]
    """Why the box at an index has its score, in a few words."""
    recognised: Callable[[int], str | None] | None = None
    """What the box at an index shows, if the scorer can tell."""
    understood: bool = True
    unused: str = ""
    """The request's words that had no part in the scores."""
    stand_ins: np.ndarray | bool = False
    """N flags: the box will do for the job, and is not the proper thing."""


class Scorer(Protocol):
    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        """Scores one or more boxes for the task `entry.task`. A photo's scores do not depend on the other photos."""
        ...


@dataclass(frozen=True, eq=False)
class Findings:
    """What a model makes of some boxes, which serves many searches, as M findings. A box may have none, or several."""

    rows: np.ndarray
    """M: each finding's box, ascending."""
    columns: np.ndarray
    """K x M."""

    def __getitem__(self, rows: np.ndarray) -> "Findings":
        starts, ends = (self.rows.searchsorted(rows, side) for side in ("left", "right"))
        counts = ends - starts
        return Findings(np.repeat(np.arange(len(rows)), counts), self.columns.take(spans(starts, counts), 1))

    @staticmethod
    def joined(parts: Sequence[tuple["Findings", int]]) -> "Findings":
        """Each part comes with the number of boxes that it is about."""
        starts = np.cumsum([0, *(boxes for _, boxes in parts[:-1])])
        rows = np.concatenate([part.rows + start for (part, _), start in zip(parts, starts, strict=True)])
        return Findings(rows, np.ascontiguousarray(np.hstack([part.columns for part, _ in parts])))


@dataclass(frozen=True)
class Survey:
    """Has the index keep a model's findings for all its boxes, so that a search reads no vectors for them."""

    look: Callable[[Candidates], Findings]
    """Of whole photos. The index hands its result to the scorer as `Candidates.shared` under this key."""
    worth: Callable[[np.ndarray], np.ndarray]
    """From the findings' columns, M values in 0..1 that rise with a box's score for the request."""
    name: str = ""
    """Tells one model's surveys apart."""
    anchored: bool = False
    """The score also heeds the other object in a request such as "the cup next to the cat", which `worth` does not."""


@dataclass(frozen=True)
class Leads:
    """Where the search index should look for a scorer's answers to a request."""

    entries: tuple[TaskEntry, ...]
    """Among the boxes that may show these entries' objects."""
    examples: tuple[tuple[str, np.ndarray], ...] = ()
    """Among those that look like K x D vectors of the encoder with that id."""
    survey: Survey | None = None
    """Among those whose findings are worth most."""
    everywhere: bool = False
    """Nothing foretells the answers, so all the index's photos are scored."""


def leads_of(scorer: Scorer, entry: TaskEntry) -> Leads | None:
    """From the scorer's method `leads`. Without one, or where that gives None, a search scores every photo."""
    return getattr(scorer, "leads", lambda _: None)(entry)

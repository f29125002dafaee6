"""Ranks the boxes that a scorer selects, and says why where there is none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...domain.errors import UsageError
from ...domain.tasks import TaskEntry
from ...models.scorer import Scores
from ...models.zero_shot.coefficients import FITTED
from ..scorers import NamedScorer
from .candidates import Chunk

Outcome = Literal["found", "not there", "not understood"]
LEAST_NEAR_MISS = 0.03


@dataclass(frozen=True)
class Match:
    path: str
    photo_id: str | None
    """None for a photo that is in no dataset."""
    box_id: int
    x: float
    y: float
    w: float
    h: float
    score: float
    reason: str
    object: str | None = None
    """What the box shows, if that is known."""
    stand_in: bool = False
    """It will do for the job, and is not the proper thing."""
    near_miss: bool = False
    """It scored too low to be an answer."""

    @property
    def standing(self) -> float:
        return float(standing(self.score, not self.near_miss, self.stand_in))


@dataclass(frozen=True)
class Answer:
    entry: TaskEntry = field(repr=False)
    """What was known of the task."""
    model: str
    photos: int
    """How many were searched."""
    matches: list[Match]
    """The proper things, then the stand-ins, then any near misses, each by score. Empty when nothing suits."""
    depth: bool = False
    """The photos are depth maps."""
    outcome: Outcome = "found"
    unused: str = ""
    """The request's words that had no part in the answer."""


@dataclass(frozen=True)
class Wanted:
    """Which boxes to list."""

    top: int = 10
    min_score: float | None = None
    """Takes the place of the scorer's own selection."""
    near_misses: bool = False

    def __post_init__(self) -> None:
        if self.top < 1:
            raise UsageError("--top is 1 or more.")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise UsageError("--min-score is from 0 to 1.")

    def chosen(self, scores: Scores) -> np.ndarray:
        """A flag for each box: it is an answer."""
        return scores.selected if self.min_score is None else scores.score >= self.min_score


def standing(score: ArrayLike, chosen: ArrayLike, stand_in: ArrayLike) -> np.ndarray:
    """What matches are ordered by: the score, plus 1 for an answer, plus 1 more if that is the proper thing.

    A low `--min-score` lets in boxes that are hardly the proper thing, which must not push the stand-ins out.
    """
    proper = np.greater_equal(score, FITTED["selection"]["threshold"]) & np.logical_not(stand_in)
    return np.asarray(score, float) + np.where(chosen, 1 + proper, 0)


def answer(
    scorer: NamedScorer, entry: TaskEntry, chunks: Iterable[Chunk], wanted: Wanted, earlier: Iterable[Match] = ()
) -> Answer:
    """The best boxes of `chunks`, and of the matches that other photos gave `earlier`."""
    searched, best, understood, unused = 0, list(earlier), bool(entry.objects), ""
    for chunk in chunks:
        searched += len(chunk.photos)
        if not len(boxes := chunk.candidates):
            continue
        scores = scorer.scorer.score(boxes, entry)
        understood, unused = scores.understood, scores.unused
        chosen = wanted.chosen(scores)
        listed = np.flatnonzero((chosen | (wanted.near_misses & (scores.score >= LEAST_NEAR_MISS))) & understood)
        stand_ins = np.broadcast_to(scores.stand_ins, len(boxes))
        first = listed[np.argsort(-standing(scores.score, chosen, stand_ins)[listed], kind="stable")[: wanted.top]]
        for row, place in zip(first.tolist(), chunk.places(first), strict=True):
            what = scores.recognised(row) if scores.recognised else boxes.class_names[boxes.classes[row]] or None
            flags = bool(stand_ins[row]), not chosen[row]
            best.append(Match(*place, float(scores.score[row]), scores.reason(row), what, *flags))
        best = sorted(best, key=lambda match: (-match.standing, match.path))[: wanted.top]
    outcome = "found" if best and not best[0].near_miss else "not there" if understood else "not understood"
    return Answer(entry, scorer.name, searched, best, outcome=outcome, unused=unused)

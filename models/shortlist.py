"""An inverted index over recognised boxes: which of them `zero-shot` could select for a task."""

from dataclasses import dataclass

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.language.bank import bank
from .candidates import Candidates
from .recognition import Recognition
from .suitability import suitability
from .zero_shot import BELIEF, ZeroShot, classed, sureness, usability

FAINTEST = 0.004
"""Beliefs below this are not listed."""
SLACK = 0.7
"""The share of `BELIEF` that a box must reach without them."""


@dataclass(frozen=True)
class Postings:
    """For each of the bank's objects, then for each class: the boxes that may show it, and the belief that they do."""

    starts: np.ndarray
    rows: np.ndarray
    beliefs: np.ndarray


def postings(candidates: Candidates, known: Recognition) -> Postings:
    has_class, sure = classed(candidates), sureness(candidates, known.presence)
    seen = known.chances * np.where(has_class, 0, sure)[:, None]
    seen_rows, places = np.nonzero(seen >= FAINTEST)
    named_rows = np.flatnonzero(has_class & (sure >= BELIEF))
    keys = np.concatenate([known.objects[seen_rows, places], len(bank()) + candidates.classes[named_rows]])
    order = np.argsort(keys, kind="stable")
    return Postings(
        np.searchsorted(keys[order], np.arange(len(bank()) + len(candidates.class_names) + 1)),
        np.concatenate([seen_rows, named_rows]).astype(np.int32)[order],
        np.concatenate([seen[seen_rows, places], sure[named_rows]])[order],
    )


def answerable(entry: TaskEntry) -> bool:
    """An object outside the bank was not looked for, so it takes the embeddings."""
    return not entry.objects or not suitability(entry).outside


def photo_merits(
    scorer: ZeroShot, candidates: Candidates, known: Recognition, listed: Postings, entry: TaskEntry
) -> np.ndarray:
    """P: the merit of each photo's best box that could be selected, or 0."""
    best = np.zeros(len(candidates.counts), np.float32)
    if not entry.objects:
        return best
    suits, belief = suitability(entry), np.zeros(len(candidates), np.float32)
    usable = usability(np.concatenate([suits.weights, suits.of_classes(candidates.class_names)]))
    for key in np.flatnonzero(usable):
        span = slice(*listed.starts[key : key + 2])
        np.add.at(belief, listed.rows[span], usable[key] * listed.beliefs[span])
    rows = np.flatnonzero(belief >= SLACK * BELIEF)
    if len(rows):
        some = Candidates(
            np.ones(len(rows), np.intp),
            candidates.sizes.take(candidates.photo[rows], 0),
            candidates.boxes.take(rows, 0),
            candidates.classes[rows],
            candidates.class_names,
            candidates.confidence[rows],
        )
        scorer.recognition(some, known[rows])
        own = scorer.merits(some, entry)
        np.maximum.at(best, candidates.photo[rows], own.merit * own.plausible)
    return best

"""An inverted index over recognised boxes: which photos can hold the best answers to a request."""

from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.language.bank import bank
from ..candidates import Candidates
from .recognition import Recognition
from .suitability import suitability

FAINTEST = 0.004
"""A hypothesis that is less likely than this is not listed."""


@dataclass(frozen=True)
class Postings:
    """For each of the bank's objects, then for each class: the boxes that may show it, with their probabilities."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray


def postings(candidates: Candidates, known: Recognition) -> Postings:
    keys = np.column_stack([known.objects, len(bank()) + candidates.classes])
    values = np.column_stack([known.probabilities, known.class_probability])
    rows, _ = listed = np.nonzero(values >= FAINTEST)
    order = np.argsort(keys[listed], kind="stable")
    starts = np.searchsorted(keys[listed][order], np.arange(len(bank()) + len(candidates.class_names) + 1))
    return Postings(starts, rows.astype(np.int32)[order], values[listed][order])


def answerable(entry: TaskEntry) -> bool:
    """A colour, or an object that the bank lacks, was not looked for, so it takes the embeddings."""
    return not entry.objects or not (suitability(entry).outside or suitability(entry).request.conditions.colour)


def photo_worth(candidates: Candidates, listed: Postings, entry: TaskEntry) -> np.ndarray:
    """P: the most that a box of each photo is worth, as weight times probability. Its score rises with that."""
    best = np.zeros(len(candidates.counts), np.float32)
    if not entry.objects:
        return best
    suits, worth = suitability(entry), np.zeros((2, len(candidates)), np.float32)
    weights = np.concatenate([suits.weights * suits.listed, suits.of_classes(candidates.class_names)])
    for key in np.flatnonzero(weights):
        span = slice(*listed.starts[key : key + 2])
        worth[int(key >= len(bank())), listed.rows[span]] += weights[key] * listed.values[span]
    filled = candidates.counts > 0
    best[filled] = np.maximum.reduceat(worth.max(0), candidates.starts[filled]) if len(candidates) else 0
    if (anchor := suits.request.conditions.anchor) and entry.task != anchor:
        best *= photo_worth(candidates, listed, TaskEntry(anchor, (anchor,), (1.0,), (), "user"))
    return best

"""An inverted index over recognised boxes: which boxes can be the best answers to a request."""

from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ...features.language.bank import bank
from ...features.language.bank.vectors import bank_vectors
from ..candidates import Candidates
from ..numerics import spans
from .recognition import Recognition
from .suitability import class_objects, suitability

FAINTEST = 0.004
"""A hypothesis that is less likely than this is not listed."""
STAND_INS_SHARE = 0.3
"""A stand-in is listed after every proper thing, so it is worth no more than a doubtful one."""
PROMISING = 0.1
NEIGHBOURS = 32
"""On the tuning photos, the boxes of so many objects are a ninth of all, and hold 99% of an unlisted name's answers."""


@dataclass(frozen=True)
class Postings:
    """For each of the bank's objects, then for each class: the boxes that may show it, with their probabilities."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray

    def boxes_of(self, objects: np.ndarray) -> np.ndarray:
        """The rows that may show any of some objects, ascending."""
        starts = self.starts[objects]
        return np.flatnonzero(np.bincount(self.rows[spans(starts, self.starts[objects + 1] - starts)]))


def postings(candidates: Candidates, known: Recognition) -> Postings:
    keys = np.column_stack([known.objects, len(bank()) + candidates.classes])
    values = np.column_stack([known.probabilities, known.class_probability])
    rows, _ = listed = np.nonzero(values >= FAINTEST)
    order = np.argsort(keys[listed], kind="stable")
    starts = np.searchsorted(keys[listed][order], np.arange(len(bank()) + len(candidates.class_names) + 1))
    return Postings(starts, rows.astype(np.int32)[order], values[listed][order])


def unlisted(entry: TaskEntry) -> list[str]:
    """What the entry asks for that no box was recognised as: objects that the bank lacks, and one in a colour."""
    if not entry.objects:
        return []
    colour = suitability(entry).request.conditions.colour
    return [*suitability(entry).outside, *([f"{colour} {entry.objects[0]}"] if colour else [])]


def neighbours(encoder: Encoder, texts: np.ndarray) -> np.ndarray:
    """The bank's objects whose names lie nearest to any of T x D texts. Their boxes are the ones to look at."""
    return np.unique(np.argpartition(texts @ bank_vectors(encoder).T, -NEIGHBOURS)[:, -NEIGHBOURS:])


def anchor_of(entry: TaskEntry) -> TaskEntry | None:
    """The object by which the request places its answer."""
    anchor = suitability(entry).request.conditions.anchor if entry.objects else None
    return TaskEntry(anchor, (anchor,), (1.0,), (), "user") if anchor else None


def promising(entry: TaskEntry) -> float:
    """The worth from which a box may be an answer."""
    return PROMISING * (STAND_INS_SHARE if entry.objects and suitability(entry).stand_ins.any() else 1)


def box_worth(candidates: Candidates, listed: Postings, entry: TaskEntry) -> np.ndarray:
    """N: weight times probability, summed over the entry's objects. A box's score rises with that."""
    worth = np.zeros((2, len(candidates)), np.float32)
    if entry.objects:
        suits = suitability(entry)
        weights = np.concatenate([suits.weights * suits.listed, suits.of_classes(candidates.class_names)])
        places = np.append(np.arange(len(bank())), class_objects(candidates.class_names))
        weights[np.append(suits.stand_ins, False)[places]] *= STAND_INS_SHARE
        for key in np.flatnonzero(weights):
            span = slice(*listed.starts[key : key + 2])
            worth[int(key >= len(bank())), listed.rows[span]] += weights[key] * listed.values[span]
    return np.maximum(*worth)

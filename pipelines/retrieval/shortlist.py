"""Answers a request from the index, in three steps that each look closer at fewer boxes.

The scorer's leads pick candidate boxes. It scores those apart from the rest of their photos, which is cheap and nearly
right. The photos that do best are then scored whole until no other is likely to join them, so every score that is
shown is exact. A model with a survey first looks at every box, once for all its searches.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import with_text
from ...features.language.bank.vectors import name_vectors
from ...models.scorer import Leads
from ...models.zero_shot.shortlist import anchor_of, box_worth, neighbours, promising, unlisted
from ..ingest.settings import encoders_of
from ..scorers import NamedScorer
from .index import Index
from .ranking import LEAST_NEAR_MISS, Answer, Match, Wanted, answer, standing

BOXES_A_MATCH, SPARE_BOXES = 20, 1000
"""How many boxes each lead picks at first."""
DEEPER, MOST_ROUNDS = 4, 3
"""A lead that may hold more answers picks so many times as many boxes, in so many rounds at most."""
PHOTOS_A_MATCH, SPARE_PHOTOS, MOST_BATCHES = 1, 20, 6
"""How many photos are scored whole in a batch, and in how many batches at most."""
SURVEY_COST = 10
"""A filtered search scores all its boxes where a survey would look at over so many times as many."""
ROUNDING = 1e-6


def search(index: Index, scorer: NamedScorer, entry: TaskEntry, leads: Leads, wanted: Wanted) -> Answer:
    photos = np.flatnonzero(index.live & (index.boxes.counts > 0))
    score_all = leads.everywhere or len(photos) <= _batch_size(wanted)
    if leads.survey and not score_all:
        score_all = index.unsurveyed(scorer.key, leads.survey) > SURVEY_COST * index.boxes.counts[photos].sum()
        index = index if score_all else index.surveyed(scorer.key, leads.survey)
    if score_all:
        found = answer(scorer, entry, index.chunks(index.boxes.rows_of(photos)), wanted)
    else:
        found = _shortlisted(index, scorer, entry, leads, wanted)
    return replace(found, photos=int(index.live.sum()))


def _batch_size(wanted: Wanted) -> int:
    return PHOTOS_A_MATCH * wanted.top + SPARE_PHOTOS


def _shortlisted(index: Index, scorer: NamedScorer, entry: TaskEntry, leads: Leads, wanted: Wanted) -> Answer:
    (rows, of_boxes), estimates = _estimates(index, scorer, entry, leads, wanted), np.zeros(len(index.live))
    np.maximum.at(estimates, index.boxes.photo[rows], of_boxes)
    photos, size = np.unique(index.boxes.photo[rows]), _batch_size(wanted)
    photos = photos[np.argsort(-estimates[photos], kind="stable")[: MOST_BATCHES * size]]
    by_id = dict(zip(index.photos["photo_id"].gather(photos), estimates[photos], strict=True))
    found = answer(scorer, entry, [], wanted)
    for start in range(0, len(photos), size):
        batch = photos[start : start + size]
        if start and not len(batch := batch[estimates[batch] > _bar(found.matches, by_id, wanted)]):
            break
        rows = index.boxes.rows_of(np.sort(batch))
        found = answer(scorer, entry, index.chunks(rows), wanted, found.matches)
    return found


def _bar(matches: list[Match], estimates: Mapping[str | None, float], wanted: Wanted) -> float:
    """The estimate that a photo needs to join the matches, if it may fall twice as far short as theirs did."""
    if len(matches) < wanted.top:
        return LEAST_NEAR_MISS if wanted.near_misses else 1
    exact = np.array([match.standing for match in matches])
    shortfall = np.quantile(exact - [estimates[match.photo_id] for match in matches], 0.9)
    return exact[-1] - 2 * max(shortfall, 0) + ROUNDING


def _estimates(
    index: Index, scorer: NamedScorer, entry: TaskEntry, leads: Leads, wanted: Wanted
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the leads pick, and their `standing` apart from the rest of their photos."""
    worths, enough = list(_worths(index, entry, leads)), promising(entry)
    values = [*(np.where(worth > 0, worth, -np.inf) for worth in worths), *_similarities(index, leads)]
    counts, rounds = np.full(len(values), BOXES_A_MATCH * wanted.top + SPARE_BOXES), 0
    while True:
        picks = [index.best(own, count) for own, count in zip(values, counts, strict=True)]
        if not len(rows := np.unique(np.concatenate(picks))):
            return rows, np.zeros(0)
        scores = [scorer.scorer.score(chunk.candidates, entry) for chunk in index.chunks(rows)]
        chosen = np.concatenate([wanted.chosen(each) for each in scores])
        estimates = np.concatenate([standing(each.score, wanted.chosen(each), each.stand_ins) for each in scores])
        best, rounds = rows[np.argsort(-estimates)[: min(wanted.top, chosen.sum())]], rounds + 1
        # An answer that no lead has in the first half of its picks shows that more may lie beyond them.
        exhausted = np.array([len(pick) < count for pick, count in zip(picks, counts, strict=True)])
        early = [
            pick if done else _first_half(pick, own) for pick, own, done in zip(picks, values, exhausted, strict=True)
        ]
        late = np.setdiff1d(best, np.concatenate(early))
        deeper = np.array([np.isin(late, pick).any() for pick in picks]) & (rounds < MOST_ROUNDS)
        # A condition may rule out all the likeliest boxes.
        for lead, worth in enumerate(worths):
            deeper[lead] |= len(best) < wanted.top and not exhausted[lead] and worth[picks[lead]].min() >= enough
        if not deeper.any():
            return rows, estimates
        counts[deeper] *= DEEPER


def _first_half(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    return rows[values[rows] >= np.median(values[rows])]


def _worths(index: Index, entry: TaskEntry, leads: Leads) -> Iterator[np.ndarray]:
    """What each box is worth by what it was recognised as, and by the model's own findings."""

    def of(entry: TaskEntry) -> np.ndarray:
        return np.concatenate([box_worth(each.candidates, each.postings, entry) for each in index.segments])

    def with_anchor(own: np.ndarray, entry: TaskEntry) -> np.ndarray:
        if not (anchor := anchor_of(entry)):
            return own
        beside = of(anchor)
        return np.maximum(own * index.boxes.photo_max(beside), beside * index.boxes.photo_max(own))

    if leads.entries:
        yield functools.reduce(np.maximum, (with_anchor(of(each), each) for each in dict.fromkeys(leads.entries)))
    if leads.survey:
        yield with_anchor(index.worth(), entry) if leads.survey.anchored else index.worth()


def _similarities(index: Index, leads: Leads) -> Iterator[np.ndarray]:
    """For each lead that recognition cannot serve, how well each box fits it."""
    settings = {encoder.id: encoder for encoder in index.settings.encoders}
    for name, examples in leads.examples:
        if len(examples):
            yield -index.each(settings[name], lambda _, vectors, examples=examples: vectors.distances(examples))
    if names := [name for entry in leads.entries for name in unlisted(entry)]:
        # Regions cover every box, and tell an object from a patch of background.
        encoder = min(with_text(encoders_of(index.settings)), key=lambda encoder: encoder.crops)
        texts = name_vectors(encoder, names)
        near = neighbours(encoder, texts)
        yield index.each(settings[encoder.id], lambda own, vectors: vectors.logits(texts, own.postings.boxes_of(near)))

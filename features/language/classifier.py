"""Two linear classifiers on a text's sentence vector and words: what sort of text it is, and what it asks for."""

import functools
import re
from typing import Literal

import numpy as np

from .bank import contents, fitted
from .grammar import PURPOSE
from .sentences import embed_sentences

Sort = Literal["name", "request", "unrelated"]
SORTS: tuple[Sort, ...] = ("name", "request", "unrelated")
STEM_LETTERS = 5
CUES = ("^who", "^where", "^wh", r"\bused? (to|for) ", " with$", " on$", " in(to)?$", " (from|out of)$")
"""Sentence vectors follow the nouns, and all but miss whether a text asks who or where, and with what or on what."""


def sort_of(text: str) -> Sort:
    """`unrelated` is nonsense, another language, or English that asks for no object."""
    return SORTS[sort_logits(text).argmax()]


def sort_logits(text: str) -> np.ndarray:
    counts = np.array(
        [fitted("stem counts")[_stem_places()[stem]] if stem in _stem_places() else (0, 0, 0) for stem in stems(text)]
    )
    if not len(counts):
        return np.eye(len(SORTS))[SORTS.index("unrelated")]
    return fitted("sorts") @ sort_inputs(embed_sentences([text])[0], counts)


def class_logits(text: str, verb_weight: float = 1) -> np.ndarray:
    """One logit for each object of the bank, then for each category, then for each job."""
    logits = fitted("classes") @ class_inputs(embed_sentences([text])[0], text)
    opening = PURPOSE.sub("", text).partition(" ")[0]
    verb = stems(opening) if opening in contents().openers and len(opening) > 2 and "'" not in opening else []
    for stem in set(stems(text)) & _stem_places().keys():
        span = slice(*fitted("stem starts")[_stem_places()[stem] :][:2])
        logits[fitted("stem classes")[span]] += fitted("stem weights")[span] * (verb_weight if stem in verb else 1)
    return logits


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


def uses_of(word: str) -> int:
    """How many of the bank's example requests have this word."""
    places = [_stem_places().get(stem) for stem in stems(word)]
    return min((0 if place is None else int(fitted("stem counts")[place, 0]) for place in places), default=0)


def stems(text: str) -> list[str]:
    return [word[:STEM_LETTERS] for word in re.findall(r"[^\W\d_]+", text)]


def class_inputs(vector: np.ndarray, text: str) -> np.ndarray:
    return np.asarray([*vector, *(bool(re.search(cue, text)) for cue in CUES), 1], np.float32)


def sort_inputs(vector: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts` has a row a word: how often it is in the bank's requests, in its names, and first in a request."""
    known, logs = counts.sum(1) > 0, np.log1p(counts)
    return np.asarray(
        [*vector, known.mean(), known.all(), *logs[0], *logs[-1], *logs.mean(0), 1 / len(counts), 1], np.float32
    )


@functools.cache
def _stem_places() -> dict[str, int]:
    return {stem: place for place, stem in enumerate(contents().stems)}

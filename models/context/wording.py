"""Tells from its words alone whether a task is a trained one."""

from collections.abc import Sequence

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.language.attributes import wish_in
from ...features.language.bank.meanings import meanings
from ...features.language.bank.names import exactly_named
from ...features.language.sentences import SENTENCE_MODEL, embed_sentences
from ...features.runtime.texts import embed_once
from .network import sigmoid

# The question makes the encoder read a terse task, such as "light candle", as a job and not as a thing.
QUESTION = "What can I use to {}?"
# A logistic regression on `signs`, with its offset last. benchmarks/context_wordings.py fits it.
SAME_TASK = np.array([18.6, 2.0, -8.2, -7.6])
# Low, since the phrases behind that fit hold far more near misses than users ask.
SURELY_NOT, SURELY = 0.05, 0.25
SERVES = 0.5


def trained_shares(trained: Sequence[Sequence[TaskEntry]], entry: TaskEntry) -> dict[int, float]:
    """The trained tasks that answer `entry`, by their place, each with a share in 0..1. Empty for a new task.

    `trained` holds each task in all its known wordings. A task that names an object also answers the jobs that
    this object serves.
    """
    wordings = [(place, known) for place, entries in enumerate(trained) for known in entries]
    for plain in (str, wish_in, _thing):
        if same := [place for place, known in wordings if plain(known.task) == plain(entry.task)]:
            return dict.fromkeys(same, 1.0)
    served = {_thing(name): weight for name, weight in zip(entry.objects[::-1], entry.weights[::-1], strict=True)}
    shares = {place: share for place, known in wordings if (share := served.get(_thing(known.task), 0)) >= SERVES}
    jobs = [(place, known) for place, known in wordings if not _is_name(known.task)]
    if jobs and not _is_name(entry.task):
        probabilities = sigmoid(signs([known for _, known in jobs], entry) @ SAME_TASK)
        if share := float(np.interp(probabilities.max(), [SURELY_NOT, SURELY], [0, 1])):
            place = jobs[probabilities.argmax()][0]
            shares[place] = max(share, shares.get(place, 0))
    return shares


def signs(trained: Sequence[TaskEntry], entry: TaskEntry) -> np.ndarray:
    """For each trained wording: nearness in meaning, shared objects, how well the bank knows `entry` itself, and 1.

    Tasks that differ in one word are near in meaning. The third sign tells those that are jobs in their own right.
    """
    questions = [QUESTION.format(wish_in(known.task)) for known in trained]
    asked, bare = embed_sentences([QUESTION.format(wish_in(entry.task)), wish_in(entry.task)])
    nearness, ones = embed_once(SENTENCE_MODEL, questions, embed_sentences) @ asked, np.ones(len(trained))
    shared = [_shared_objects(known, entry) for known in trained]
    return np.column_stack([nearness, shared, ones * (meanings().jobs @ bare).max(), ones])


def _shared_objects(first: TaskEntry, second: TaskEntry) -> float:
    weights = dict(zip(first.objects, first.weights, strict=True))
    common = sum(weights.get(name, 0) * weight for name, weight in zip(second.objects, second.weights, strict=True))
    return common / max(float(np.linalg.norm(first.weights) * np.linalg.norm(second.weights)), 1e-9)


def _is_name(text: str) -> bool:
    return exactly_named(wish_in(text)) is not None


def _thing(text: str) -> int | str:
    """Equal for two names of one object."""
    return wish_in(text) if (index := exactly_named(wish_in(text))) is None else index

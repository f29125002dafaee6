"""Tells from its words alone whether a task is a trained one."""

import functools
from collections.abc import Sequence

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.language.bank import contents
from ..features.language.bank.names import named
from ..features.language.classifier import softmax, stems
from ..features.language.grammar import wish_in
from ..features.language.requests import Conditions, purpose_logits, understand
from ..features.language.sentences import SENTENCE_MODEL, embed_sentences
from ..features.runtime.texts import embed_once
from .zero_shot.coefficients import Features, logistic
from .zero_shot.suitability import suitability

# The question makes the encoder read a terse task, such as "light candle", as a job and not as a thing.
QUESTION = "What can I use to {}?"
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
    if has_conditions(entry):
        return {}
    served = suitability(entry).of_classes(
        [wish_in(known.task) if _is_name(known.task) else "" for _, known in wordings]
    )
    shares = {place: float(share) for (place, _), share in zip(wordings, served, strict=True) if share >= SERVES}
    same = same_task([known for _, known in wordings], entry)
    if share := float(same.max()):
        place = wordings[same.argmax()][0]
        shares[place] = max(share, shares.get(place, 0))
    return shares


def has_conditions(entry: TaskEntry) -> bool:
    """A trained task knows nothing of 'on the left' or 'but not a glass'."""
    return understand(entry.task).conditions != Conditions()


def same_task(known: Sequence[TaskEntry], entry: TaskEntry) -> np.ndarray:
    """For each known task, from 0 to 1: how surely `entry` is that job in other words."""
    same = np.array([wish_in(each.task) == wish_in(entry.task) for each in known], float)
    jobs = [place for place, each in enumerate(known) if each.objects and not understand(each.task).by_name]
    if jobs and entry.objects and not _is_name(entry.task):
        probabilities = logistic("same task", signs([known[place] for place in jobs], entry))
        same[jobs] = np.maximum(same[jobs], np.interp(probabilities, [SURELY_NOT, SURELY], [0, 1]))
    return same


def signs(trained: Sequence[TaskEntry], entry: TaskEntry) -> Features:
    """For each trained wording, the signs that it is the same job. `scripts/fit_wordings.py` weighs them."""
    questions = [QUESTION.format(wish_in(known.task)) for known in trained]
    nearness = (
        embed_once(SENTENCE_MODEL, questions, embed_sentences)
        @ embed_sentences([QUESTION.format(wish_in(entry.task))])[0]
    )
    asked, known = _signature(entry), [_signature(known) for known in trained]
    alike = np.array([[own @ other for own, other in zip(asked, each, strict=True)] for each in known])
    words = _long_words(entry.task)
    return {
        "nearness": nearness,
        **dict(zip(("same classes", "same jobs", "same objects"), alike.T, strict=True)),
        # 'Lay carpet' is near to 'pound carpet' only because of the word that they share.
        "shared words": np.array([len(words & _long_words(each.task)) / max(len(words), 1) for each in trained]),
    }


def _long_words(text: str) -> set[str]:
    return {stem for stem in stems(wish_in(text)) if len(stem) > 3}


@functools.lru_cache(4096)
def _signature(entry: TaskEntry) -> list[np.ndarray]:
    """Unit vectors: the roots of the classifier's probabilities, of its jobs' alone, and the objects' weights."""
    logits, weights = purpose_logits(wish_in(entry.task)), suitability(entry).weights
    jobs = logits[-len(contents().jobs) :]
    return [np.sqrt(softmax(logits)), np.sqrt(softmax(jobs)), weights / max(np.linalg.norm(weights), 1e-9)]


def _is_name(text: str) -> bool:
    return bool(named(wish_in(text)))


def _thing(text: str) -> str:
    """Equal for two names of one object."""
    return next(iter(named(wish_in(text))), wish_in(text))

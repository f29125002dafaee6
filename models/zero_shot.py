"""The `zero-shot` scorer: how well the object in a box suits the task, compared with the rest of its photo."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.bank import bank
from ..features.bank.names import exactly_named
from ..features.encoders import Encoder
from .candidates import Candidates
from .overlaps import outdone
from .recognition import evidence, name_vectors, recognise
from .scorer import Scores
from .suitability import Suitability, suitability

CLASS_SHARE = 0.75
"""How much a detector's class counts, against what the embeddings show."""
CONFIDENCE_POWER = 4
OUTDONE = 0.1
USABLE = 0.05
"""The least weight at which an object will do."""
BELIEF = 0.1
NEAR_BEST = 0.4


@dataclass(frozen=True)
class Seen:
    """What the embeddings say of N boxes, for one task."""

    fit: np.ndarray
    usable: np.ndarray
    presence: np.ndarray | None
    objects: np.ndarray
    """N x K indices into `names`."""
    gains: np.ndarray
    """N x K: what each of those objects adds to the fit."""
    names: Sequence[str]


class ZeroShot:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = tuple(encoders)
        self._suitability = functools.lru_cache(4096)(suitability)
        self._names = functools.lru_cache(4096)(lambda names: [name_vectors(encoder, names) for encoder in encoders])

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        if not entry.objects:
            nothing = np.zeros(len(candidates), np.float32)
            return Scores(nothing, nothing > 0, lambda _: "the task is not known")
        suits = self._suitability(entry)
        has_class = np.array([bool(name) for name in candidates.class_names])[candidates.classes]
        by_class = np.float32([suits.of_class(name) if name else 0 for name in candidates.class_names])
        fit, sure = by_class[candidates.classes], candidates.confidence**CONFIDENCE_POWER
        usable = _usable(fit)
        seen = self._seen(candidates, suits) if candidates.embeddings and self._encoders else None
        if seen:
            fit = np.where(has_class, fit**CLASS_SHARE * seen.fit ** (1 - CLASS_SHARE), seen.fit)
            usable = np.where(has_class, usable, seen.usable)
            presence = candidates.confidence if seen.presence is None or not candidates.detected else seen.presence
            sure = np.where(has_class, sure, np.sqrt(presence))
        merit = fit * sure
        if candidates.detected:
            merit = np.where(outdone(candidates, merit), OUTDONE * merit, merit)
        # Suitability is relative: a mug is the answer only where there is no wine glass.
        best = np.maximum(candidates.photo_max(merit), 1e-30)

        def reason(index: int) -> str:
            name = candidates.class_names[candidates.classes[index]]
            if name:
                return _reason(entry, f"detected as {name}", name, suits.of_class(name))
            if not seen:
                return "nothing is known of this box"
            name = seen.names[seen.objects[index, seen.gains[index].argmax()]]
            return _reason(entry, f"looks like {name}", name, suits.listed.get(name, 0))

        return Scores(merit / np.sqrt(best), (usable * sure >= BELIEF) & (merit >= NEAR_BEST * best), reason)

    def _seen(self, candidates: Candidates, suits: Suitability) -> Seen:
        key = ("recognition", *(encoder.id for encoder in self._encoders))
        known = candidates.shared(key, lambda: recognise(self._encoders, candidates.embeddings))
        objects, chances, presence, weights = known.objects, known.chances, known.presence, suits.weights
        if suits.outside:
            logits, present = evidence(self._encoders, candidates.embeddings, self._names(tuple(suits.outside)))
            log_total = np.logaddexp(known.log_total, np.logaddexp.reduce(logits, axis=1))[:, None]
            chances = np.hstack([chances * np.exp(known.log_total[:, None] - log_total), np.exp(logits - log_total)])
            objects = np.hstack([objects, np.broadcast_to(len(weights) + np.arange(logits.shape[1]), logits.shape)])
            weights = np.append(weights, np.float32(list(suits.outside.values())))
            presence = None if presence is None or present is None else np.maximum(presence, present)
        gains = chances * weights[objects]
        usable = (chances * _usable(weights)[objects]).sum(1)
        names = [*(item.name for item in bank()), *suits.outside]
        return Seen(gains.sum(1), usable, presence, objects, gains, names)


def _usable(weights: np.ndarray) -> np.ndarray:
    """Weights fall steeply, to rank well. Whether an object will do at all falls gently."""
    return np.where(weights >= USABLE, weights**0.25, 0)


def _reason(entry: TaskEntry, what: str, name: str, weight: float) -> str:
    index = exactly_named(name)
    looks = [look for look in (() if index is None else bank()[index].looks) if look in entry.attributes]
    return f"{what}{f' ({looks[0]})' if looks else ''}, which suits the task at {weight:.2f}"

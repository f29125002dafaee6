"""The `zero-shot` scorer: how well the object in a box suits the task, compared with the rest of its photo."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.encoders import Encoder
from ..features.language.bank import bank
from ..features.language.bank.names import exactly_named
from .candidates import Candidates
from .overlaps import suppressed
from .recognition import Recognition, evidence, name_vectors, recognise
from .scorer import Scores
from .suitability import Suitability, suitability

CLASS_SHARE = 0.75
"""How much a detector's class counts, against what the embeddings show."""
CONFIDENCE_POWER = 4
AREA_POWER = 0.05
OUTDONE = 0.1
USABLE = 0.05
"""The least weight at which an object will do."""
BELIEF = 0.09
NEAR_BEST = 0.35


@dataclass(frozen=True)
class Seen:
    """What the embeddings say of N boxes, for one task."""

    fit: np.ndarray
    usable: np.ndarray
    presence: np.ndarray | None
    objects: np.ndarray
    """N x K indices into the bank, and past its end into the objects outside it."""
    gains: np.ndarray
    """N x K: what each of those objects adds to the fit."""


@dataclass(frozen=True)
class Merits:
    """N boxes, each on its own."""

    merit: np.ndarray
    plausible: np.ndarray
    """The box likely shows an object that will do."""
    reason: Callable[[int], str]


class ZeroShot:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = tuple(encoders)
        self._names = functools.lru_cache(4096)(lambda names: [name_vectors(encoder, names) for encoder in encoders])

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        if not entry.objects:
            nothing = np.zeros(len(candidates), np.float32)
            return Scores(nothing, nothing > 0, lambda _: "the task is not known")
        own = self.merits(candidates, entry)
        merit = own.merit
        if candidates.detected:
            merit = np.where(suppressed(candidates, merit), OUTDONE * merit, merit)
        # Suitability is relative: a mug is the answer only where there is no wine glass.
        best = np.maximum(candidates.photo_max(merit), 1e-30)
        return Scores(merit / np.sqrt(best), own.plausible & (merit >= NEAR_BEST * best), own.reason)

    def recognition(self, candidates: Candidates, known: Recognition | None = None) -> Recognition | None:
        """What the boxes are. One that is `known` from before stands in for their embeddings from then on."""

        def compute() -> Recognition | None:
            if not (candidates.embeddings and self._encoders):
                return known
            seen = recognise(self._encoders, candidates.embeddings)
            if seen.presence is None:
                return seen
            # OWL-ViT is unsure of everything in a close-up, so a box is judged in part against its photo's surest.
            return replace(seen, presence=seen.presence / np.sqrt(candidates.photo_max(seen.presence) + 1e-6))

        return candidates.shared(("recognition", *(encoder.id for encoder in self._encoders)), compute)

    def merits(self, candidates: Candidates, entry: TaskEntry) -> Merits:
        suits, known = suitability(entry), self.recognition(candidates)
        fit = suits.of_classes(candidates.class_names)[candidates.classes]
        has_class, usable = classed(candidates), usability(fit)
        seen = self._seen(candidates, known, suits) if known else None
        if seen:
            fit = np.where(has_class, fit**CLASS_SHARE * seen.fit ** (1 - CLASS_SHARE), seen.fit)
            usable = np.where(has_class, usable, seen.usable)
        sure = sureness(candidates, seen.presence if seen else None)

        def reason(index: int) -> str:
            name = candidates.class_names[candidates.classes[index]]
            if name:
                return _reason(entry, f"detected as {name}", name, suits.of_class(name))
            if not seen:
                return "nothing is known of this box"
            names = [*(item.name for item in bank()), *suits.outside]
            name = names[seen.objects[index, seen.gains[index].argmax()]]
            return _reason(entry, f"looks like {name}", name, suits.of_class(name))

        return Merits(fit * np.where(has_class, sure * _nearness(candidates), sure**2), usable * sure >= BELIEF, reason)

    def _seen(self, candidates: Candidates, known: Recognition, suits: Suitability) -> Seen:
        objects, chances, presence, weights = known.objects, known.chances, known.presence, suits.weights
        if suits.outside:
            logits, present = evidence(self._encoders, candidates.embeddings, self._names(tuple(suits.outside)))
            log_total = np.logaddexp(known.log_total, np.logaddexp.reduce(logits, axis=1))[:, None]
            chances = np.hstack([chances * np.exp(known.log_total[:, None] - log_total), np.exp(logits - log_total)])
            objects = np.hstack([objects, np.broadcast_to(len(weights) + np.arange(logits.shape[1]), logits.shape)])
            weights = np.append(weights, np.array(list(suits.outside.values()), np.float32))
            presence = None if presence is None or present is None else np.maximum(presence, present)
        gains = chances * weights.take(objects)
        usable = np.einsum("nk,nk->n", chances, usability(weights).take(objects))
        return Seen(np.einsum("nk->n", gains), usable, presence, objects, gains)


def classed(candidates: Candidates) -> np.ndarray:
    """N flags: the box came with a class."""
    return np.array([bool(name) for name in candidates.class_names], bool)[candidates.classes]


def sureness(candidates: Candidates, presence: np.ndarray | None) -> np.ndarray:
    """N: how far each box can be trusted to be an object."""
    presence = candidates.confidence if presence is None or not candidates.detected else presence
    return np.where(classed(candidates), candidates.confidence**CONFIDENCE_POWER, np.sqrt(presence))


def _nearness(candidates: Candidates) -> np.ndarray:
    """Of two things that suit, people take the one that is larger in the photo."""
    share = candidates.boxes[:, 2] * candidates.boxes[:, 3] / candidates.sizes.prod(1)[candidates.photo]
    return np.nan_to_num(share, nan=1).clip(0, 1) ** AREA_POWER


def usability(weights: np.ndarray) -> np.ndarray:
    """Weights fall steeply, to rank well. Whether an object will do at all falls gently."""
    return np.where(weights >= USABLE, weights**0.25, 0)


def _reason(entry: TaskEntry, what: str, name: str, weight: float) -> str:
    index = exactly_named(name)
    looks = [look for look in (() if index is None else bank()[index].looks) if look in entry.attributes]
    return f"{what}{f' ({looks[0]})' if looks else ''}, which suits the task at {weight:.2f}"


def load(weights: None, encoders: Sequence[Encoder], settings: None) -> ZeroShot:
    return ZeroShot(encoders)

"""The default `hd` scorer: exemplars say which tool a box is, a tool's name helps where it means something, and the
bank answers for whatever is not enrolled."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..overlaps import outdone
from ..recognition import evidence, name_vectors
from ..scorer import Scores
from ..training import Weights
from ..zero_shot import ZeroShot
from .exemplars import Exemplars, fit_exemplars
from .lessons import Lessons
from .naming import Vocabulary, is_code
from .settings import Settings

SOFT_FLOOR = 0.05
# A box's logit for a tool is a weighted sum of the logs of these, and an offset.
SUPPORT, CONFIDENCE, NAME_PRESENT, NAME_AMONG_BANK = 3.0, 0.7, 0.7, 1.0
UNNAMED_CONFIDENCE = 1.2
OFFSET = 3.0
USUAL_PRIOR = -2.0
OWN_PRIOR = 0.7
"""How far a tool's prior is measured against its own examples', so that an ill-recognised name costs it little."""
MEANINGFUL, MEANINGFUL_IN_BANK = -4.0, -9.0
"""A name counts when its examples' log chance of bearing it, among the bank's objects, is above this."""
OUTDONE = 0.05
GOOD_FIT, NEAR_BEST = 0.3, 0.5
SECOND_CHOICE = 0.25


@dataclass(frozen=True)
class Identity:
    """What N boxes are among T tools. It does not depend on the query."""

    chance: np.ndarray
    """N x T."""
    accepted: np.ndarray
    """N x T: the box is this tool and no other, and the best box of its object."""
    known: np.ndarray
    """N: the box shows an enrolled tool."""


def derive(lessons: Lessons, encoders: Sequence[Encoder], settings: Settings) -> Weights:
    exemplars, words = fit_exemplars(lessons, encoders, settings), Vocabulary.of(lessons.tools, lessons.purposes)
    # One at a time, so that a tool's vector is the same whatever else is enrolled.
    names = [np.vstack([name_vectors(encoder, [tool]) for tool in lessons.tools]) for encoder in encoders]
    present, among = _name_evidence(ZeroShot(encoders), encoders, lessons.marked, names)
    named, offsets = [], []
    for number, tool in enumerate(lessons.tools):
        own, boxes = lessons.marked.classes == number, lessons.overlap[:, number] >= 0.7
        bar = MEANINGFUL_IN_BANK if words.objects[number] else np.inf if is_code(tool) else MEANINGFUL
        named.append(np.median(among[own, number]) > bar)
        confidence = np.log(np.quantile(lessons.seen.confidence[boxes], 0.75) + 1e-6) if boxes.any() else -3.0
        usual = np.median(_prior(named[-1], confidence, present[own, number], among[own, number]))
        offsets.append(OFFSET - USUAL_PRIOR - OWN_PRIOR * (usual - USUAL_PRIOR))
    arrays = {
        **vars(exemplars),
        "vectors": exemplars.vectors.astype(np.float16),
        **{key: getattr(words, key) for key in ("jobs", "actions", "penalties")},
        **{f"names {encoder.id}": vectors for encoder, vectors in zip(encoders, names, strict=True)},
        "named": np.array(named),
        "offsets": np.float32(offsets),
    }
    return Weights(arrays, {"tools": words.tools, "objects": words.objects})


class EnrolledScorer:
    def __init__(self, weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> None:
        arrays, notes = weights.arrays, weights.notes
        self._encoders, self._settings, self._zero_shot = encoders, settings, ZeroShot(encoders)
        self._exemplars = Exemplars(
            arrays["vectors"].astype(np.float32), arrays["votes"], arrays["tool_bits"], arrays["centres"]
        )
        self._words = Vocabulary(
            notes["tools"], notes["objects"], arrays["jobs"], arrays["actions"], arrays["penalties"]
        )
        self._names = [arrays[f"names {encoder.id}"] for encoder in encoders]
        self._named, self._offsets = arrays["named"], arrays["offsets"]
        self._request = functools.lru_cache(4096)(self._words.request)

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        request, identity = self._request(entry), candidates.shared(self, lambda: self._identify(candidates))
        merits = identity.chance * request.fit
        score, tool = merits.max(1), merits.argmax(1)
        offered = (identity.accepted * request.fit * (request.fit >= GOOD_FIT)).max(1)
        selected = (offered > 0) & (offered >= NEAR_BEST * candidates.photo_max(offered))

        def enrolled(index: int) -> str:
            return (
                f"enrolled as {self._words.tools[tool[index]]}, which suits the task at {request.fit[tool[index]]:.2f}"
            )

        if not request.others:
            return Scores(score, selected, enrolled)
        others = self._zero_shot.score(candidates, request.others)
        # What the exemplars recognise is that tool, whatever the bank takes it for.
        other_score = others.score * np.where(identity.known, OUTDONE, 1 if request.stand_ins else SECOND_CHOICE)
        other_selected = others.selected & ~identity.known
        if request.stand_ins:
            selected &= score >= NEAR_BEST * candidates.photo_max(other_score * other_selected)
        from_bank = ~selected & (other_selected | (other_score > score))
        return Scores(
            np.maximum(score, other_score),
            selected | other_selected,
            lambda index: others.reason(index) if from_bank[index] else enrolled(index),
        )

    def _identify(self, candidates: Candidates) -> Identity:
        support = self._exemplars.support(self._encoders, candidates, self._settings)
        present, among = _name_evidence(self._zero_shot, self._encoders, candidates, self._names)
        prior = _prior(self._named, np.log(candidates.confidence + 1e-6)[:, None], present, among)
        logit = SUPPORT * np.log(SOFT_FLOOR * np.logaddexp(0, support / SOFT_FLOOR) + 1e-9) + prior + self._offsets
        chance = np.exp(-np.logaddexp(0, -logit.astype(np.float64)))
        # Tools that were enrolled on the same boxes tie, and both stand.
        accepted = (chance >= self._settings.threshold) & (support >= 0.9 * support.max(1, keepdims=True))
        known = accepted.any(1)
        if candidates.detected:
            beaten = np.stack([outdone(candidates, column) for column in logit.T], axis=1)
            chance, accepted = np.where(beaten, OUTDONE * chance**2, chance), accepted & ~beaten
        return Identity(chance, accepted, known)


def _name_evidence(
    zero_shot: ZeroShot, encoders: Sequence[Encoder], boxes: Candidates, names: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Two N x T log chances: that a box is a thing of this name at all, and that it is this among the bank's objects."""
    recognition = zero_shot.recognition(boxes)
    assert recognition
    among = np.minimum(evidence(encoders, boxes.embeddings, names)[0] - recognition.log_total[:, None], 0)
    for encoder, vectors in zip(encoders, names, strict=True):
        if not encoder.crops:
            return -np.logaddexp(0, -boxes.embeddings[encoder.id].logits(vectors)), among
    return np.zeros_like(among), among


def _prior(named: np.ndarray, confidence: np.ndarray | float, present: np.ndarray, among: np.ndarray) -> np.ndarray:
    by_name = CONFIDENCE * confidence + NAME_PRESENT * present + NAME_AMONG_BANK * among
    return np.where(named, by_name, UNNAMED_CONFIDENCE * confidence)

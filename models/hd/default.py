"""The default `hd` scorer: exemplars say which tool a box is, a tool's name helps where it means something, and the
bank answers for whatever is not enrolled."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..overlaps import suppressed
from ..recognition import name_vectors
from ..scorer import Scores
from ..training import Weights
from ..zero_shot import ZeroShot
from .exemplars import Exemplars, fit_exemplars
from .lessons import Lessons
from .likeness import likeness_to, tool_profiles
from .naming import Vocabulary, is_code
from .settings import Settings

WORDS = ("jobs", "actions", "penalties", "roles")
SOFT_FLOOR = 0.05
# Boxes rank by a weighted sum: the logs of support, confidence and the two chances by name, and the resemblance.
SUPPORT, CONFIDENCE, PRESENT, AMONG, RESEMBLANCE = 3.0, 1.2, 0.4, 0.9, 2.0
OFFSET = 3.0
UNFAMILIAR = 0.12
"""The support of a box that is like no exemplar, so that another make of the tool still ranks by its name."""
PART, PART_LEAD = 1.5, 1.0
"""What a box loses for lying inside another, unless it leads that one by more than the second."""
BEHIND_BEST = 0.5
# Whether a box is the tool is another question than which box is best: a crisp box of some other tool ranks high.
BELIEF = {
    # (crops, named): support, resemblance, the name's chance against its examples', offset
    (True, True): (8.6, 12.0, 1.4, -12.6),
    (True, False): (7.3, 19.0, 0.0, -19.0),
    (False, True): (9.3, 14.0, 3.0, -17.2),
    (False, False): (10.0, 14.0, 0.0, -18.2),
}
LEAST_SUPPORT, LEAST_CHANCE = 0.1, 0.1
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
    profiles = tool_profiles(encoders, lessons.marked)
    own = likeness_to(encoders, lessons.marked, names, profiles)
    examples = [(lessons.marked.classes == tool, tool) for tool in range(len(lessons.tools))]
    present, among = (
        np.array([np.median(chances[cells]) for cells in examples]) for chances in (own.present, own.among)
    )
    bars = [
        MEANINGFUL_IN_BANK if kinds else np.inf if is_code(tool) else MEANINGFUL
        for tool, kinds in zip(words.tools, words.objects, strict=True)
    ]
    arrays = {
        **vars(exemplars),
        "vectors": exemplars.vectors.astype(np.float16),
        **{key: getattr(words, key) for key in WORDS},
        **{f"names {encoder.id}": vectors for encoder, vectors in zip(encoders, names, strict=True)},
        "profiles": profiles,
        "named": among > bars,
        "present": present,
        "among": among,
    }
    return Weights(arrays, {"tools": words.tools, "objects": words.objects})


class EnrolledScorer:
    def __init__(self, weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> None:
        arrays, notes = weights.arrays, weights.notes
        self._encoders, self._settings, self._zero_shot = encoders, settings, ZeroShot(encoders)
        self._exemplars = Exemplars(
            arrays["vectors"].astype(np.float32), arrays["votes"], arrays["tool_bits"], arrays["centres"]
        )
        self._words = Vocabulary(notes["tools"], notes["objects"], *(arrays[key] for key in WORDS))
        self._names = [arrays[f"names {encoder.id}"] for encoder in encoders]
        self._profiles, self._named = arrays["profiles"], arrays["named"]
        self._present, self._among = arrays["present"], arrays["among"]
        crops = any(encoder.crops for encoder in encoders)
        self._belief = np.array([BELIEF[crops, bool(named)] for named in self._named]).T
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
        like = likeness_to(self._encoders, candidates, self._names, self._profiles)
        # Measured against the tool's own examples, a name that the encoders know poorly costs it nothing.
        present, among = self._named * (like.present - self._present), self._named * (like.among - self._among)
        positive = SOFT_FLOOR * np.logaddexp(0, support / SOFT_FLOOR) + UNFAMILIAR * self._named
        logit = SUPPORT * np.log(positive + 1e-9) + OFFSET
        logit += CONFIDENCE * np.log(candidates.confidence + 1e-6)[:, None]
        logit += PRESENT * present + AMONG * among + RESEMBLANCE * like.resemblance
        if candidates.detected:
            logit -= PART * _parts(candidates, logit)
        logit -= BEHIND_BEST * (candidates.photo_max(logit) - logit)
        chance = _sigmoid(logit)
        belief = sum(
            weight * term for weight, term in zip(self._belief, (support, like.resemblance, among, 1), strict=True)
        )
        # Tools that were enrolled on the same boxes tie, and both stand.
        leads = support >= np.maximum(0.9 * support.max(1, keepdims=True), LEAST_SUPPORT)
        accepted = leads & (_sigmoid(np.asarray(belief)) >= self._settings.threshold)
        accepted &= chance >= LEAST_CHANCE
        known = accepted.any(1)
        if candidates.detected:
            beaten = np.stack([suppressed(candidates, column) for column in logit.T], axis=1)
            chance, accepted = np.where(beaten, OUTDONE * chance**2, chance), accepted & ~beaten
        return Identity(chance, accepted, known)


def _parts(boxes: Candidates, logits: np.ndarray) -> np.ndarray:
    """N x T flags: the box is likely a handle or a head, since a box around it scores about as well."""
    flags = np.zeros(logits.shape, bool)
    for start, count in zip(boxes.starts.tolist(), boxes.counts.tolist(), strict=True):
        own = boxes.boxes[start : start + count]
        area = own[:, 2:].prod(1)
        inside = iou(own[:, None], own[None], crowd=True) > 0.8
        part, whole = start + np.argwhere(inside & (area > 1.8 * area[:, None])).T
        pairs, tools = np.nonzero(logits[whole] > logits[part] - PART_LEAD)
        flags[part[pairs], tools] = True
    return flags


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits.astype(np.float64)))

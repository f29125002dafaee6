"""The default `hd` scorer: `zero-shot`, and beside its answers those of the enrolled tools. Teaching only adds."""

import functools
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ...features.language.requests import STAND_IN
from ..candidates import Candidates
from ..overlaps import NESTED, overlaps, suppressed
from ..scorer import Findings, Leads, Scores, Survey
from ..training import Weights
from ..zero_shot import ZeroShot
from ..zero_shot.coefficients import FITTED, logistic
from ..zero_shot.scorer import answer_features, in_words
from ..zero_shot.shortlist import STAND_INS_SHARE
from ..zero_shot.suitability import suitability
from .exemplars import Exemplars
from .identity import Identifier
from .naming import Vocabulary, bank_object
from .settings import Settings
from .support import SupportSet

LOOSE = 0.1
"""A box around a tool with less IoU than this shows something else, such as the table."""


def derive(support: SupportSet, encoders: Sequence[Encoder], settings: Settings) -> Weights:
    identifier = Identifier.of(support, encoders, settings)
    arrays = vars(identifier.exemplars) | {"vectors": identifier.exemplars.vectors.astype(np.float16)}
    return Weights(
        arrays | {"appearance": identifier.appearance}, {"tools": support.tools, "purposes": dict(support.purposes)}
    )


class EnrolledScorer:
    def __init__(self, weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> None:
        arrays = {each.name: weights.arrays[each.name] for each in fields(Exemplars)}
        arrays["vectors"] = arrays["vectors"].astype(np.float32)
        appearance, tools = weights.arrays["appearance"], weights.notes["tools"]
        self._identifier = Identifier(Exemplars(**arrays), appearance, encoders, settings)
        self._zero_shot, self._threshold = ZeroShot(encoders), settings.threshold
        self._names = [weights.notes.get("spellings", {}).get(tool, tool) for tool in tools]
        # A tool is what its name says, or else what its examples look like.
        kinds = appearance.copy()
        for row, place in zip(kinds, map(bank_object, tools), strict=True):
            if place is not None:
                row[:] = np.arange(len(row)) == place
        self._asked = functools.lru_cache(4096)(Vocabulary(tools, weights.notes["purposes"], kinds).asked)

    def leads(self, entry: TaskEntry) -> Leads:
        if not len(asked := np.flatnonzero(weights := self._asked(entry).weights)):
            return Leads((entry,))
        shares = np.where(self._as_it_is(entry) | (weights >= STAND_IN), 1, STAND_INS_SHARE)
        factors = (weights * shares)[asked, None].astype(np.float32)
        survey = Survey(self._look, lambda columns: (columns[asked] * factors).max(0), anchored=True)
        return Leads((entry,), survey=survey)

    def _as_it_is(self, entry: TaskEntry) -> np.ndarray:
        """For each tool, whether the request names it or its purpose, so that its weight needs no second opinion."""
        return self._asked(entry).exact | suitability(entry).request.by_name

    def _look(self, candidates: Candidates) -> Findings:
        """For each box, the probability of each tool."""
        return Findings(np.arange(len(candidates)), self._identifier.probabilities(candidates).T.astype(np.float32))

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        asked, untaught = self._asked(entry), self._zero_shot.score(candidates, entry)
        if not (asked.weights.any() or asked.excluded.any()):
            return untaught
        probabilities = candidates.shared(self._look, lambda: self._look(candidates)).columns.T
        tool = (probabilities * asked.weights).argmax(1)
        fits, weight = probabilities[np.arange(len(tool)), tool], asked.weights[tool]
        as_it_is = self._as_it_is(entry)[tool]
        answers = np.where(
            as_it_is,
            weight,
            logistic("answer", answer_features(candidates, weight, fits, weight < STAND_IN, untaught.score)),
        )
        met = dict(self._zero_shot.conditions(candidates, entry, fits * weight))
        own = np.prod([fits, answers, *met.values()], axis=0)
        # A tool that is left out must not come back in a box on its handle, or in a loose one around it.
        left_out = (probabilities * asked.excluded).max(1)
        allowed = 1 - np.maximum(left_out, _parts_and_wholes(candidates, left_out))
        # The examples say where a tool ends, so other boxes on one that was asked for yield to its own.
        apart = 1 - _parts_and_wholes(candidates, own * asked.exact[tool])
        score = (1 - (1 - own) * (1 - untaught.score * apart)) * allowed
        taught = (fits >= self._threshold) & (own >= FITTED["selection"]["threshold"])
        selected = (taught | (untaught.selected & (apart > 0.5))) & (allowed > 0.5)
        if candidates.detected:
            # The two may have chosen different boxes on one object.
            score, selected = one_box_an_object(candidates, score, selected)
        is_tool = taught | (own > untaught.score)
        stand_ins = np.where(is_tool, ~as_it_is & (weight < STAND_IN), untaught.stand_ins)

        def recognised(index: int) -> str | None:
            if not is_tool[index] and untaught.recognised:
                return untaught.recognised(index)
            return self._names[tool[index]]

        def reason(index: int) -> str:
            if not is_tool[index]:
                return untaught.reason(index)
            return in_words(f"looks like the enrolled {self._names[tool[index]]}", met, index, stand_ins[index])

        unused = "" if asked.exact.any() or asked.excluded.any() else untaught.unused
        understood = untaught.understood or bool(asked.weights.any())
        return Scores(score, selected, reason, recognised, understood, unused, stand_ins)


def one_box_an_object(
    boxes: Candidates, score: np.ndarray, selected: np.ndarray, may_fall: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and the selection once second boxes on an object have fallen. A selected box goes before the rest."""
    second = suppressed(boxes, score + selected) & may_fall
    return np.where(second, np.minimum(score, FITTED["tail"]["second box"]), score), selected & ~second


def _parts_and_wholes(boxes: Candidates, probability: np.ndarray) -> np.ndarray:
    """N: the highest probability of another box that this one lies in, or loosely around."""
    pairs = overlaps(boxes)
    near = (pairs.inside > NESTED) | ((pairs.holds > NESTED) & (pairs.iou > LOOSE))
    return pairs.max(probability[pairs.other] * near)

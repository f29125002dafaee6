"""Which enrolled tool each box is. This does not depend on the request."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...features.encoders import Encoder, with_text
from ...features.language.bank import bank, fitted
from ..candidates import Candidates
from ..overlaps import nested, suppressed
from ..zero_shot.coefficients import FITTED, Features, logistic
from ..zero_shot.recognition import Hypotheses, hypotheses
from .exemplars import Exemplars, fit_exemplars, main_role
from .settings import Settings
from .support import SupportSet

SOFT_FLOOR = 0.05
"""Support is a regression's value and may be negative, so its logarithm is taken of a softplus of this width."""
PROFILES_AT_ONCE = 64
"""So many boxes' profiles fit the processor's cache."""


@dataclass(frozen=True, eq=False)
class Identifier:
    exemplars: Exemplars
    appearance: np.ndarray
    """T x len(bank): the mean probability that a tool's examples are each object, to the encoders."""
    encoders: Sequence[Encoder]
    settings: Settings

    @staticmethod
    def of(support: SupportSet, encoders: Sequence[Encoder], settings: Settings) -> "Identifier":
        seen, classes = hypotheses(with_text(encoders), support.marked)[0], support.marked.classes
        appearance = np.zeros((len(support.tools), len(bank())), np.float32)
        np.add.at(appearance, (classes[:, None], seen.objects), seen.shares / np.bincount(classes)[classes, None])
        return Identifier(fit_exemplars(support, encoders, settings), appearance, encoders, settings)

    def probabilities(self, boxes: Candidates) -> np.ndarray:
        """N x T: that the box is the one box on that tool."""
        probability = logistic(tool_stage(self.encoders), self.features(boxes))
        if boxes.detected:
            second = np.column_stack([suppressed(boxes, column) for column in probability.T])
            probability[second] *= FITTED["tail"]["second box"]
        return probability

    def features(self, boxes: Candidates) -> Features:
        support, nearest = self.exemplars.support(self.encoders, boxes, self.settings)
        log_support = np.log(SOFT_FLOOR * np.logaddexp(0, support / SOFT_FLOOR) + 1e-6)
        seen, profiles = hypotheses(with_text(self.encoders), boxes)[0], fitted("profiles")
        # What a box is taken for changes little when a tool is turned, and tells it from tools that nobody enrolled.
        own, tools = _mixed(seen, profiles), self.appearance @ profiles
        resemblance = own @ tools.T / np.outer(*(np.sqrt(np.vecdot(side, side)) + 1e-9 for side in (own, tools)))
        inside, around = np.stack([nested(boxes, column) for column in support.T], -1) * boxes.detected
        objectness = seen.logits[..., 0].max(1) * boxes.detected
        return {
            "support": support,
            "log support": log_support,
            "support against the photo's best": support - boxes.photo_max(support),
            "another tool's lead": support.max(1, keepdims=True) - support,
            "nearest example": nearest,
            "resemblance": resemblance,
            "same objects": np.vecdot(np.sqrt(seen.shares), np.sqrt(self.appearance).take(seen.objects, 1)).T,
            "objectness": objectness[:, None],
            "inside a likelier box": inside,
            "around a likelier box": around,
        }


def _mixed(seen: Hypotheses, profiles: np.ndarray) -> np.ndarray:
    """N x D: the profiles of each box's objects, weighted by their shares."""
    blocks = (slice(start, start + PROFILES_AT_ONCE) for start in range(0, len(seen.shares), PROFILES_AT_ONCE))
    return np.concatenate([seen.shares[own, None] @ profiles.take(seen.objects[own], 0) for own in blocks])[:, 0]


def tool_stage(encoders: Sequence[Encoder]) -> str:
    """The name of the coefficients for these encoders. Without crops, what a box is taken for says less."""
    role = main_role(encoders)
    return f"tool by {role}{' without crops' * (role == 'dinov2' and not any(each.crops for each in encoders))}"

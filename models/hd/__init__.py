"""The `hd` scorer: tools that are enrolled from a few examples, without gradient steps."""

from collections.abc import Sequence

from ...features.encoders import Encoder
from .. import code_id
from ..scorer import Scorer
from ..training import Weights
from . import default, paper
from .settings import PRESETS, Settings
from .support import SupportSet

__all__ = ["PRESETS", "Settings", "SupportSet", "derive", "load", "revision"]


def revision() -> str:
    """Changes whenever the same enrolments could give other weights."""
    return code_id()


def derive(support: SupportSet, encoders: Sequence[Encoder], settings: Settings) -> Weights:
    weights = (paper if settings.method == "paper" else default).derive(support, encoders, settings)
    return Weights(weights.arrays, {**weights.notes, "revision": revision()})


def load(weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> Scorer:
    return (paper.PaperScorer if settings.method == "paper" else default.EnrolledScorer)(weights, encoders, settings)

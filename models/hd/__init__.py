"""The `hd` scorer: tools that are enrolled from a few examples, without gradient steps."""

from collections.abc import Sequence

from ...features.encoders import Encoder
from ..scorer import Scorer
from ..training import Weights
from . import default, paper
from .lessons import Lessons
from .settings import PRESETS, Settings

__all__ = ["PRESETS", "REVISION", "Lessons", "Settings", "derive", "load"]

# Raise this when `derive` changes, so that stored models are derived again from their enrolments.
REVISION = 2


def derive(lessons: Lessons, encoders: Sequence[Encoder], settings: Settings) -> Weights:
    weights = (paper if settings.method == "paper" else default).derive(lessons, encoders, settings)
    return Weights(weights.arrays, {**weights.notes, "revision": REVISION})


def load(weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> Scorer:
    return (paper.PaperScorer if settings.method == "paper" else default.EnrolledScorer)(weights, encoders, settings)

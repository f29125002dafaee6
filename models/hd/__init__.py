"""The `hd` scorer: tools that are enrolled from a few examples, without gradient steps."""

from collections.abc import Sequence

from ...domain.ids import fingerprint
from ...features.encoders import Encoder
from ...features.language.attributes import lookup_id
from ..scorer import Scorer
from ..training import Weights
from . import default, paper
from .lessons import Lessons
from .settings import PRESETS, Settings

__all__ = ["PRESETS", "Lessons", "Settings", "derive", "load", "revision"]

# Raise this when `derive` changes, so that stored models are derived again from their enrolments.
REVISION = 5


def revision() -> str:
    """Changes whenever the same enrolments could give other weights."""
    return fingerprint(REVISION, lookup_id())


def derive(lessons: Lessons, encoders: Sequence[Encoder], settings: Settings) -> Weights:
    weights = (paper if settings.method == "paper" else default).derive(lessons, encoders, settings)
    return Weights(weights.arrays, {**weights.notes, "revision": revision()})


def load(weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> Scorer:
    return (paper.PaperScorer if settings.method == "paper" else default.EnrolledScorer)(weights, encoders, settings)

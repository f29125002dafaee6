"""The `context` scorer: what a box shows, times whether people would prefer it to the rest of its photo."""

from collections.abc import Sequence

from ...features.encoders import Encoder, with_text
from ..scorer import Scorer
from ..training import Examples, Progress, Weights
from .learning import learn
from .parameters import as_weights, from_weights
from .scorer import Context
from .settings import PRESETS, Settings

__all__ = ["NEEDS_PHOTOS", "PRESETS", "Settings", "load", "train"]

NEEDS_PHOTOS = False


def train(
    examples: Sequence[Examples], encoders: Sequence[Encoder], settings: Settings, seed: int, progress: Progress
) -> Weights:
    return as_weights(*learn(examples, with_text(encoders), settings, seed, progress))


def load(weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> Scorer:
    return Context(*from_weights(weights), with_text(encoders) if settings.embeddings else [])

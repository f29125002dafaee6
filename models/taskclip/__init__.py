"""The `taskclip` scorer: the network of TaskCLIP (Chen et al., arXiv 2403.08108). Torch loads when it is needed."""

from collections.abc import Sequence

from ...features.encoders import Encoder
from ..scorer import Scorer
from ..training import Examples, Progress, Weights
from .settings import PRESETS, Settings

__all__ = ["NEEDS_PHOTOS", "PRESETS", "Settings", "load", "train"]

NEEDS_PHOTOS = True


def train(
    examples: Sequence[Examples], encoders: Sequence[Encoder], settings: Settings, seed: int, progress: Progress
) -> Weights:
    from .learning import learn

    return learn(examples, encoders, settings, seed, progress)


def load(weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> Scorer:
    from .scorer import TaskClip

    return TaskClip(weights, encoders, settings)

"""The `zero-shot` scorer: the probability that a box is a right answer, from what it shows and what was asked."""

from collections.abc import Sequence

from ...features.encoders import Encoder
from .scorer import ZeroShot

__all__ = ["ZeroShot", "load"]


def load(weights: None, encoders: Sequence[Encoder], settings: None) -> ZeroShot:
    return ZeroShot(encoders)

"""The fitted coefficients, by stage and feature. The scripts in `scripts/` write their file."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..numerics import sigmoid

FILE = Path(__file__).with_suffix(".json")
FITTED: dict[str, dict[str, float]] = json.loads(FILE.read_text())

Features = Mapping[str, np.ndarray | float]
"""Named arrays that broadcast against each other."""


def weighted_sum(stage: str, features: Features) -> np.ndarray:
    """The stage's coefficients say which features it reads."""
    return np.asarray(sum(np.float32(weight) * features.get(name, 1) for name, weight in FITTED[stage].items()))


def logistic(stage: str, features: Features) -> np.ndarray:
    """A logistic regression."""
    return sigmoid(weighted_sum(stage, features))

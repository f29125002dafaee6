"""What a trainable scorer is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.encoders import Encoder
from .candidates import Candidates
from .scorer import Scorer


@dataclass(frozen=True, eq=False)
class Examples:
    """The judged pairs of P photos and T tasks. Either all the photos have features, or none has."""

    entries: tuple[TaskEntry, ...]
    judged: np.ndarray
    """T x P: whether the pair was judged."""
    true: Candidates
    """Every labelled box of each photo, across tasks."""
    preferred: np.ndarray
    """T x len(true)."""
    detected: Candidates | None
    """The detector's boxes in the same photos. None for photos that are known by their labels alone."""
    images: np.ndarray
    """P names, equal where two photos are the same image. A validation split keeps those together."""
    wordings: tuple[tuple[TaskEntry, ...], ...] = ()
    """For each task, the other words that the user gave for it. Empty when there are none at all."""

    def take(self, photos: np.ndarray) -> "Examples":
        """Some photos, by index."""
        return replace(
            self,
            judged=self.judged[:, photos],
            true=self.true.take(photos),
            preferred=self.preferred[:, self.true.rows_of(photos)],
            detected=None if self.detected is None else self.detected.take(photos),
            images=self.images[photos],
        )


@dataclass(frozen=True)
class Weights:
    """All that a model learned. It is stored as one safetensors file, with `notes` as JSON."""

    arrays: Mapping[str, np.ndarray]
    notes: Mapping[str, Any]


Progress = Callable[[str, int, int], None]
"""Takes an activity, how much of it is done, and its total."""


class ScorerModule(Protocol):
    """A module in the table `SCORERS`. A built-in scorer needs only `load`, and is given no weights or settings."""

    Settings: type
    """A frozen dataclass with a default for each field. `--set KEY=VALUE` sets them."""
    PRESETS: Mapping[str, Mapping[str, Any]]
    """Named sets of settings, besides the defaults."""
    NEEDS_PHOTOS: bool

    def train(
        self, examples: Sequence[Examples], encoders: Sequence[Encoder], settings: Any, seed: int, progress: Progress
    ) -> Weights: ...

    def load(self, weights: Any, encoders: Sequence[Encoder], settings: Any) -> Scorer: ...

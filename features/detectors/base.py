"""What a detector is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..images.photos import Photo

KEPT_BOXES = 100


@dataclass(frozen=True)
class Detections:
    """One photo's boxes."""

    boxes: np.ndarray
    """N x 4: x, y, w, h in pixels of the upright photo."""
    confidence: np.ndarray
    """N values in 0..1."""
    classes: Sequence[str | None]
    """N names, or None from a detector that knows no classes."""
    ranked: bool = False
    """They are best first. Otherwise their confidence ranks them."""


class Detector(Protocol):
    """Making one is cheap: its model loads in `load`."""

    @property
    def name(self) -> str:
        """What `--detector` takes to make it again."""
        ...

    @property
    def id(self) -> str:
        """Stands for its weights and preprocessing."""
        ...

    @property
    def min_confidence(self) -> float:
        """The default for `--min-confidence`."""
        ...

    def load(self, exact: bool) -> str:
        """Gets ready, and names the runtime and precision that `detect` will use."""
        ...

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]: ...

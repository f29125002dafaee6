"""Turns candidates and a task into the pairs that the network reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..crop_space import CropSpace
from ..zero_shot import ZeroShot
from .batches import Pair
from .box_features import PRIORS, box_features, prior_features
from .phrases import phrases_of
from .projection import Projection
from .settings import Settings


@dataclass(frozen=True)
class Seen:
    """What does not depend on the task."""

    boxes: np.ndarray
    names: np.ndarray
    box_features: np.ndarray


class InputBuilder:
    def __init__(
        self, encoders: Sequence[Encoder], vectors: CropSpace, projection: Projection, settings: Settings
    ) -> None:
        self._vectors, self._projection, self._settings = vectors, projection, settings
        self._zero_shot = ZeroShot(encoders) if settings.prior else None

    def pairs(self, candidates: Candidates, entry: TaskEntry, photos: np.ndarray) -> list[Pair]:
        """A pair for each of some photos, by index. Each has a box."""
        seen = candidates.shared(self, lambda: self._see(candidates))
        phrases = self._projection.texts(self._vectors.texts(phrases_of(entry, self._settings)))
        priors = np.zeros((len(candidates), PRIORS), np.float32)
        if self._zero_shot:
            priors = prior_features(candidates, self._zero_shot.score(candidates, entry).score)
        pairs = []
        for place in photos:
            rows = slice(candidates.starts[place], candidates.starts[place] + candidates.counts[place])
            pair = Pair(
                boxes=seen.boxes[rows],
                photo=self._projection.images(self._vectors.photo(candidates, place)),
                phrases=phrases,
                classes=candidates.classes[rows],
                names=seen.names,
                box_features=seen.box_features[rows],
                priors=priors[rows].copy(),
                detected=candidates.detected,
            )
            pairs.append(pair)
        return pairs

    def _see(self, candidates: Candidates) -> Seen:
        boxes = self._projection.images(self._vectors.boxes(candidates))
        names = np.zeros((len(candidates.class_names), self._projection.width), np.float32)
        named = [place for place, name in enumerate(candidates.class_names) if name]
        if self._settings.class_names and named:
            names[named] = self._projection.texts(
                self._vectors.texts([candidates.class_names[place] for place in named])
            )
        return Seen(boxes, names, box_features(candidates))

"""Turns candidates and a task into the pairs that the network reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.errors import AffordexError
from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder, with_text
from ..candidates import Candidates
from ..zero_shot import ZeroShot
from .batches import Pair
from .box_features import PRIORS, box_features, prior_features
from .phrases import phrases_of
from .projection import Projection
from .settings import Settings


class Vectors:
    """One encoder's view of boxes, photos and texts: the first that looks at crops, where there is one."""

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoder = next((encoder for encoder in encoders if encoder.crops), with_text(encoders)[0])
        self._texts: dict[str, np.ndarray] = {}

    def boxes(self, candidates: Candidates) -> np.ndarray:
        if self._encoder.id not in candidates.embeddings:
            raise AffordexError("The scorer taskclip needs photos, and some here are known by their labels alone.")
        return candidates.embeddings[self._encoder.id].vectors

    def photo(self, candidates: Candidates, place: int) -> np.ndarray:
        """An encoder of regions cannot embed a whole photo, so the mean of its boxes stands in."""
        if self._encoder.crops:
            return candidates.whole_photos[self._encoder.id][place]
        start = candidates.starts[place]
        return self.boxes(candidates)[start : start + candidates.counts[place]].mean(0)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        if new := sorted(set(texts) - set(self._texts)):
            self._texts.update(zip(new, self._encoder.embed_texts(new), strict=True))
        return np.stack([self._texts[text] for text in texts])


@dataclass(frozen=True)
class Seen:
    """What does not depend on the task."""

    boxes: np.ndarray
    names: np.ndarray
    box_features: np.ndarray


class InputBuilder:
    def __init__(
        self, encoders: Sequence[Encoder], vectors: Vectors, projection: Projection, settings: Settings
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

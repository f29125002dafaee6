"""The `zero-shot` scorer."""

from collections.abc import Sequence

import numpy as np

from ..domain.tasks import TaskEntry
from ..features.encoders import Encoder
from .candidates import Candidates
from .recognition import name_vectors
from .scorer import Scores


class ZeroShot:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = encoders

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        weight = dict(zip(entry.objects, entry.weights, strict=True))
        score = np.array([weight.get(name, 0) for name in candidates.class_names])[candidates.classes]
        score = score * candidates.confidence**4
        for encoder in self._encoders:
            if not encoder.crops and encoder.id in candidates.embeddings and entry.objects:
                logits = candidates.embeddings[encoder.id].logits(name_vectors(encoder, entry.objects[:8]))
                score = (np.array(entry.weights[:8]) / (1 + np.exp(-logits))).max(1)
        return Scores(score, score > 0.1, lambda index: "")

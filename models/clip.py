"""The `clip` scorer: the similarity of a box and the task's own words. It is the baseline."""

from collections.abc import Sequence

from ..domain.tasks import TaskEntry
from ..features.encoders import Encoder
from .candidates import Candidates
from .crop_space import CropSpace
from .scorer import Scores


class ClipScorer:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._space = CropSpace("clip", encoders)

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        cosine = self._space.boxes(candidates) @ self._space.texts([entry.task])[0]
        # A cosine has no scale on which to say that nothing suits, so each photo's best box is selected.
        best = cosine == candidates.photo_max(cosine)
        return Scores((1 + cosine) / 2, best, lambda index: f"cosine {cosine[index]:.2f} to the task's words")


def load(weights: None, encoders: Sequence[Encoder], settings: None) -> ClipScorer:
    return ClipScorer(encoders)

"""The `clip` scorer: the similarity of a box and the task's own words. It is the baseline."""

from collections.abc import Sequence

from ..domain.errors import AffordexError
from ..domain.tasks import TaskEntry
from ..features.encoders import Encoder, with_text
from .candidates import Candidates
from .scorer import Scores


class ClipScorer:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoder = next((encoder for encoder in encoders if encoder.crops), encoders[0])
        self._texts = {}

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        if self._encoder.id not in candidates.embeddings:
            raise AffordexError("The scorer clip needs photos, and some here are known by their labels alone.")
        if entry.task not in self._texts:
            self._texts[entry.task] = self._encoder.embed_texts([entry.task])[0]
        cosine = candidates.embeddings[self._encoder.id].vectors @ self._texts[entry.task]
        # A cosine has no scale on which to say that nothing suits, so each photo's best box is selected.
        best = cosine == candidates.photo_max(cosine)
        return Scores((1 + cosine) / 2, best, lambda index: f"cosine {cosine[index]:.2f} to the task's words")


def load(weights: None, encoders: Sequence[Encoder], settings: None) -> ClipScorer:
    return ClipScorer(with_text(encoders))

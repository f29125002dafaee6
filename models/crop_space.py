"""One encoder's space, for the scorers that follow a paper and so read CLIP alone."""

from collections.abc import Sequence

import numpy as np

from ..domain.errors import AffordexError
from ..features.encoders import Encoder, with_text
from .candidates import Candidates


class CropSpace:
    """One encoder's view of boxes, photos and texts: the first that looks at crops, where there is one."""

    def __init__(self, scorer: str, encoders: Sequence[Encoder]) -> None:
        self._encoder = next((encoder for encoder in encoders if encoder.crops), with_text(encoders)[0])
        self._scorer, self._texts = scorer, dict[str, np.ndarray]()

    def boxes(self, candidates: Candidates) -> np.ndarray:
        if self._encoder.id not in candidates.embeddings:
            raise AffordexError(
                f"The scorer {self._scorer} needs photos, and some here are known by their labels alone."
            )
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

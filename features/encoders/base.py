"""What an encoder is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..images.photos import Photo


@dataclass(frozen=True)
class Embeddings:
    """N boxes in one encoder's space. A box's logit for a text is `scale * (vector . text + shift)`.

    A box that the encoder was not run on has zeros throughout.
    """

    vectors: np.ndarray
    """N x D unit vectors."""
    scale: np.ndarray
    shift: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Embeddings":
        return Embeddings(self.vectors[rows], self.scale[rows], self.shift[rows])

    @property
    def present(self) -> np.ndarray:
        """N flags: the box was embedded."""
        return self.scale > 0

    def logits(self, texts: np.ndarray) -> np.ndarray:
        """N x T, for T x D text vectors."""
        logits = self.vectors @ texts.T
        logits += self.shift[:, None]
        logits *= self.scale[:, None]
        return logits


class Encoder(Protocol):
    """Embeds boxes and texts in one space. Making one is cheap: its models load when they are needed."""

    @property
    def name(self) -> str:
        """What `--encoder` takes to make it again."""
        ...

    @property
    def id(self) -> str:
        """Stands for its weights and preprocessing."""
        ...

    @property
    def crops(self) -> bool:
        """Whether it looks at crops, and so can embed a whole photo too."""
        ...

    def load(self, exact: bool) -> str:
        """Gets ready, and names the runtime and precision that `embed` will use."""
        ...

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        """The boxes of the first photo, then those of the second, and so on. Each photo has at least one."""
        ...

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """T x D unit vectors."""
        ...

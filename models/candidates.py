"""The boxes of many photos, as the arrays that a scorer reads."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..features.encoders import Embeddings
from .numerics import spans

Shared = TypeVar("Shared")


@dataclass(frozen=True, eq=False)
class Candidates:
    """N boxes in P photos, photo by photo. A photo may have none. Embeddings go by the encoder's `id`."""

    counts: np.ndarray
    """P: how many boxes each photo has."""
    sizes: np.ndarray
    """P x 2: width and height. NaN where labels without a photo do not say."""
    boxes: np.ndarray
    """N x 4: x, y, w, h."""
    classes: np.ndarray
    """N indices into `class_names`."""
    class_names: tuple[str, ...]
    """The empty name stands for no class."""
    confidence: np.ndarray
    """N values in 0..1. Labelled boxes have 1."""
    detected: bool = True
    """False for labelled boxes."""
    embeddings: Mapping[str, Embeddings] = field(default_factory=dict)
    """Of the N boxes. Empty for photos that are known by their labels alone."""
    whole_photos: Mapping[str, np.ndarray] = field(default_factory=dict)
    """P x D, for the encoders that look at crops."""
    images: np.ndarray | None = None
    """P names, equal where two photos are the same image."""
    known_classes: tuple[str, ...] = ()
    """Classes that the detector looked for, where that is known."""
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.boxes)

    @functools.cached_property
    def starts(self) -> np.ndarray:
        """P: the index of each photo's first box."""
        return np.cumsum(self.counts) - self.counts

    @functools.cached_property
    def photo(self) -> np.ndarray:
        """N: the index of each box's photo."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @functools.cached_property
    def classed(self) -> np.ndarray:
        """N flags: the box came with a class."""
        return np.array([bool(name) for name in self.class_names], bool)[self.classes]

    def photo_max(self, values: np.ndarray) -> np.ndarray:
        """N: for each box, the largest of `values` in its photo."""
        filled = self.counts > 0
        return np.repeat(np.maximum.reduceat(values, self.starts[filled]), self.counts[filled], axis=0)

    def rows_of(self, photos: np.ndarray) -> np.ndarray:
        """The indices of the boxes of some photos, in the order given."""
        return spans(self.starts[photos], self.counts[photos])

    def take(self, photos: np.ndarray) -> "Candidates":
        """Some photos, by index."""
        rows = self.rows_of(photos)
        return Candidates(
            self.counts[photos],
            self.sizes[photos],
            self.boxes[rows],
            self.classes[rows],
            self.class_names,
            self.confidence[rows],
            self.detected,
            {encoder: embedded[rows] for encoder, embedded in self.embeddings.items()},
            {encoder: vectors[photos] for encoder, vectors in self.whole_photos.items()},
            None if self.images is None else self.images[photos],
            self.known_classes,
        )

    def where(self, rows: np.ndarray) -> "Candidates":
        """The same photos with only some of their boxes, by ascending index."""
        return replace(
            self,
            counts=np.bincount(self.photo[rows], minlength=len(self.counts)),
            boxes=self.boxes[rows],
            classes=self.classes[rows],
            confidence=self.confidence[rows],
            embeddings={encoder: embedded[rows] for encoder, embedded in self.embeddings.items()},
        )

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Work that does not depend on the task is done once for all the tasks that are asked of these boxes."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]


def concatenated(parts: Sequence[Candidates]) -> Candidates:
    """The photos of several as one, with the encoders that all have, and without `whole_photos` and `images`."""
    names = sorted({name for part in parts for name in part.class_names})
    encoders = [encoder for encoder in parts[0].embeddings if all(encoder in part.embeddings for part in parts)]

    def joined(name: str, of: Sequence[Any] = parts) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in of])

    embedded = {
        encoder: [part.embeddings[encoder] for part in parts if len(part)] or [parts[0].embeddings[encoder]]
        for encoder in encoders
    }
    return Candidates(
        joined("counts"),
        joined("sizes"),
        joined("boxes"),
        np.concatenate([np.searchsorted(names, np.array(part.class_names, str))[part.classes] for part in parts]),
        tuple(names),
        joined("confidence"),
        parts[0].detected,
        {
            encoder: Embeddings(*(joined(name, of) for name in ("vectors", "scale", "shift")))
            for encoder, of in embedded.items()
        },
        known_classes=parts[0].known_classes,
    )

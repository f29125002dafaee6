"""How each class looks to one encoder, and how the detector's mistakes look: prototypes in a whitened space."""

from dataclasses import dataclass

import numpy as np

from .layout import one_hot

INNER_FOLDS = 5
SHRINKAGE = 1.0
PRIOR_LENGTH = 0.5
NOTHING = -1
"""The class of a box that holds no labelled object."""


@dataclass(frozen=True)
class Prototypes:
    centre: np.ndarray
    whitening: np.ndarray
    prototypes: np.ndarray
    """(2C + 1) x D: each class, the false boxes that are taken for it, and right boxes against false ones."""

    def similarity(self, vectors: np.ndarray) -> np.ndarray:
        """N x (2C + 1). The boxes that were not embedded all have the same, which is computed once."""
        own = vectors.any(1)
        distinct = np.vstack([np.zeros_like(self.centre), vectors[own]])
        return (_whitened(distinct, self.centre, self.whitening) @ self.prototypes.T)[own.cumsum() * own]


def fit_prototypes(
    vectors: np.ndarray, classes: np.ndarray, taken_for: np.ndarray, images: np.ndarray, count: int
) -> tuple[Prototypes, np.ndarray]:
    """Also gives each row's similarity by prototypes that its image has no part in, for later stages to learn from.

    `taken_for` is the detector's class, or NOTHING where it names none.
    """
    centre = vectors.mean(0)
    scatter = (vectors - centre).T @ (vectors - centre) / len(vectors)
    variance, axes = np.linalg.eigh(scatter)
    whitening = (axes / np.sqrt(np.maximum(variance, 0) + SHRINKAGE * variance.mean() + 1e-9)).astype(np.float32)
    white, real = _whitened(vectors, centre, whitening), classes != NOTHING
    members = one_hot(classes, np.arange(count))
    taken_for = np.where(taken_for == NOTHING, (white @ _unit(members.T @ white).T).argmax(1), taken_for)
    side = real / max(real.mean(), 1e-9) - ~real / max((~real).mean(), 1e-9)
    members = np.column_stack([members, one_hot(np.where(real, NOTHING, taken_for), np.arange(count)), side])
    parts = [np.flatnonzero(images % INNER_FOLDS == fold) for fold in range(INNER_FOLDS)]
    sums = np.stack([members[part].T.astype(np.float32) @ white[part] for part in parts])
    similarity = np.zeros(members.shape, np.float32)
    for part, own in zip(parts, sums, strict=True):
        similarity[part] = white[part] @ _unit(sums.sum(0) - own).T
    return Prototypes(centre, whitening, _unit(sums.sum(0))), similarity


def _whitened(vectors: np.ndarray, centre: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    white = (vectors - centre) @ whitening
    return white / (np.linalg.norm(white, axis=1, keepdims=True) + 1e-9)


def _unit(sums: np.ndarray) -> np.ndarray:
    """A prototype of few boxes stays short."""
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + PRIOR_LENGTH)

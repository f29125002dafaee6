"""The frozen PCA projection from an encoder's vectors to the network's tokens."""

from dataclasses import dataclass

import numpy as np

FLOOR = 1e-12


@dataclass(frozen=True)
class Projection:
    """Crops and texts share one basis, so their products keep their meaning."""

    image_mean: np.ndarray
    text_mean: np.ndarray
    basis: np.ndarray
    """D x width."""

    @property
    def width(self) -> int:
        return self.basis.shape[1]

    def images(self, vectors: np.ndarray) -> np.ndarray:
        return _unit_variance((vectors - self.image_mean) @ self.basis)

    def texts(self, vectors: np.ndarray) -> np.ndarray:
        return _unit_variance((vectors - self.text_mean) @ self.basis)


def fit_projection(images: np.ndarray, texts: np.ndarray, width: int) -> Projection:
    """The principal axes of both sides, each centred and counted equally. Width 0 leaves the vectors as they are."""
    size = images.shape[1]
    if not width:
        return Projection(np.zeros(size, np.float32), np.zeros(size, np.float32), np.eye(size, dtype=np.float32))
    # The mean of a handful of texts is mostly those texts, so it is shrunk.
    image_mean, text_mean = images.mean(0), texts.sum(0) / (len(texts) + 1)
    scatters = [centred.T @ centred for centred in (images - image_mean, texts - text_mean)]
    variances, axes = np.linalg.eigh(np.sum([scatter / (scatter.trace() + FLOOR) for scatter in scatters], 0))
    basis = np.zeros((size, width), np.float32)
    # Half-way whitening: the first few axes would otherwise drown what tells similar objects apart.
    basis[:, :size] = (axes / (variances.clip(0) + variances.mean()) ** 0.25)[:, ::-1][:, :width]
    return Projection(image_mean, text_mean, basis)


def _unit_variance(tokens: np.ndarray) -> np.ndarray:
    return (tokens / np.sqrt(np.mean(tokens**2, -1, keepdims=True) + FLOOR)).astype(np.float32)

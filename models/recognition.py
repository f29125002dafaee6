"""What each box is, among the bank's objects. This does not depend on the task."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..features.encoders import Embeddings, Encoder
from ..features.language.bank import bank
from ..features.runtime.texts import embed_once

KEPT = 16
CROP_WEIGHT = 0.4
"""A crop's logits count for less than a region's: the crop shows the box's neighbours too."""
ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Recognition:
    objects: np.ndarray
    """N x KEPT: each box's likeliest objects, as indices into the bank."""
    chances: np.ndarray
    """N x KEPT."""
    log_total: np.ndarray
    """N: the normaliser of the chances, against which a name outside the bank is weighed."""
    presence: np.ndarray | None
    """N: the chance that the box is an object at all, where an encoder is a detector too."""

    @staticmethod
    def joined(parts: Sequence["Recognition"]) -> "Recognition":
        presence = [part.presence for part in parts if part.presence is not None]
        return Recognition(
            np.concatenate([part.objects for part in parts]),
            np.concatenate([part.chances for part in parts]),
            np.concatenate([part.log_total for part in parts]),
            np.concatenate(presence) if presence else None,
        )

    def __getitem__(self, rows: np.ndarray) -> "Recognition":
        presence = None if self.presence is None else self.presence[rows]
        return Recognition(self.objects.take(rows, 0), self.chances.take(rows, 0), self.log_total[rows], presence)


def name_vectors(encoder: Encoder, names: Sequence[str]) -> np.ndarray:
    """The text vector by which an encoder recognises each object."""
    return encoder.embed_texts([f"a photo of a {name}" for name in names])


@functools.cache
def bank_vectors(encoder: Encoder) -> np.ndarray:
    return embed_once(f"names {encoder.id}", [item.name for item in bank()], functools.partial(name_vectors, encoder))


def recognise(encoders: Sequence[Encoder], embeddings: Mapping[str, Embeddings]) -> Recognition:
    texts, parts = [bank_vectors(encoder) for encoder in encoders], []
    for start in range(0, len(embeddings[encoders[0].id].scale), ROWS_AT_ONCE):
        rows = {encoder.id: embeddings[encoder.id][start : start + ROWS_AT_ONCE] for encoder in encoders}
        logits, presence = evidence(encoders, rows, texts)
        objects = np.argpartition(logits, -KEPT, axis=1)[:, -KEPT:]
        top = np.take_along_axis(logits, objects, axis=1)
        log_total = np.logaddexp.reduce(top, axis=1)
        parts.append(Recognition(objects.astype(np.int16), np.exp(top - log_total[:, None]), log_total, presence))
    return Recognition.joined(parts)


def evidence(
    encoders: Sequence[Encoder], embeddings: Mapping[str, Embeddings], texts: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The encoders' joint logits, boxes x names, and each box's chance of being any of the names."""
    crops = sum(encoder.crops for encoder in encoders)
    weighted, presence = [], None
    for encoder, vectors in zip(encoders, texts, strict=True):
        logits = embeddings[encoder.id].logits(vectors)
        if encoder.crops:
            logits *= (1 if crops == len(encoders) else CROP_WEIGHT) / crops
        else:
            presence = np.exp(-np.logaddexp(0, -logits.max(1)))
        weighted.append(logits)
    return functools.reduce(np.add, weighted), presence

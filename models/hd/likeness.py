"""What the encoders' text side says of a box, as evidence that it is an enrolled tool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...features.encoders import Encoder
from ..candidates import Candidates
from ..recognition import KEPT, ROWS_AT_ONCE, bank_vectors, evidence


@dataclass(frozen=True)
class Likeness:
    """Three N x T arrays."""

    present: np.ndarray
    """The log chance that the box is a thing of the tool's name at all. It is 0 without a detector's own encoder."""
    among: np.ndarray
    """The log chance that it is that, rather than one of the bank's objects."""
    resemblance: np.ndarray
    """From 0 to 1: the box is taken for the same objects of the bank as the tool's examples are.

    It needs no name, and tells the tool from other tools that nobody enrolled.
    """


def object_chances(encoders: Sequence[Encoder], boxes: Candidates) -> np.ndarray:
    """N x len(bank)."""
    return np.vstack([chances for chances, _ in _chances(encoders, boxes)])


def tool_profiles(encoders: Sequence[Encoder], marked: Candidates) -> np.ndarray:
    """T x len(bank): the square root of the mean chance that a tool's examples are each object."""
    chances = object_chances(encoders, marked)
    return np.sqrt(np.stack([chances[marked.classes == tool].mean(0) for tool in range(len(marked.class_names))]))


def likeness_to(
    encoders: Sequence[Encoder], boxes: Candidates, names: Sequence[np.ndarray], profiles: np.ndarray
) -> Likeness:
    parts = [(np.sqrt(chances) @ profiles.T, total) for chances, total in _chances(encoders, boxes)]
    resemblance, total = map(np.concatenate, zip(*parts, strict=True))
    among = np.minimum(evidence(encoders, boxes.embeddings, names)[0] - total[:, None], 0)
    present = np.zeros_like(among)
    for encoder, vectors in zip(encoders, names, strict=True):
        if not encoder.crops:
            present = -np.logaddexp(0, -boxes.embeddings[encoder.id].logits(vectors))
    return Likeness(present, among, resemblance)


def _chances(encoders: Sequence[Encoder], boxes: Candidates) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For blocks of boxes: their chances of being each object, and the log of their likeliest objects' odds."""
    texts = [bank_vectors(encoder) for encoder in encoders]
    for start in range(0, len(boxes), ROWS_AT_ONCE):
        rows = {encoder.id: boxes.embeddings[encoder.id][start : start + ROWS_AT_ONCE] for encoder in encoders}
        logits = evidence(encoders, rows, texts)[0]
        best = logits.max(1)
        odds = np.exp(logits - best[:, None])
        yield odds / odds.sum(1, keepdims=True), best + np.log(np.partition(odds, -KEPT)[:, -KEPT:].sum(1))

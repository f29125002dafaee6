"""What each box is, among the bank's objects. This does not depend on the task."""

import functools
from collections.abc import Sequence

import numpy as np

from ..features.bank import bank
from ..features.encoders import Encoder
from ..features.texts import embed_once


def name_vectors(encoder: Encoder, names: Sequence[str]) -> np.ndarray:
    """The text vector by which an encoder recognises each object."""
    return encoder.embed_texts([f"a photo of a {name}" for name in names])


@functools.cache
def bank_vectors(encoder: Encoder) -> np.ndarray:
    return embed_once(f"names {encoder.id}", [item.name for item in bank()], functools.partial(name_vectors, encoder))

"""The text vectors by which an encoder recognises objects."""

import functools
from collections.abc import Sequence

import numpy as np

from ...encoders import Encoder
from ...runtime.texts import embed_once
from . import bank, fitted, is_fitted


def name_vectors(encoder: Encoder, names: Sequence[str]) -> np.ndarray:
    """They are kept in the cache, so that asking again loads no text model."""
    return embed_once(encoder.id, [f"a photo of a {name}" for name in names], encoder.embed_texts)


@functools.cache
def bank_vectors(encoder: Encoder) -> np.ndarray:
    """Those of the default encoders ship with the bank."""
    shipped = f"names {encoder.id}"
    return fitted(shipped) if is_fitted(shipped) else name_vectors(encoder, [item.seen_as for item in bank()])

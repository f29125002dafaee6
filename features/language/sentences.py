"""Embeds phrases by what they mean, to compare text with text."""

import functools
from collections.abc import Sequence

import numpy as np

from ..runtime.network import Network
from ..runtime.texts import embed_texts

SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"
FEW = 4
NETWORK = Network("sentences:text", SENTENCE_MODEL, SENTENCE_MODEL, every_query=True)


def embed_sentences(texts: Sequence[str]) -> np.ndarray:
    """One unit vector a text. The last few short lists are remembered, since several steps embed the same query."""
    return _remembered(tuple(texts)).copy() if len(texts) <= FEW else embed_texts(NETWORK, texts)


@functools.lru_cache(256)
def _remembered(texts: tuple[str, ...]) -> np.ndarray:
    return embed_texts(NETWORK, texts)

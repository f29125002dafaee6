"""Embeds phrases by what they mean, to compare text with text."""

from collections.abc import Sequence

import numpy as np

from .runtime import Network
from .texts import embed_texts

SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"
NETWORK = Network("sentences:text", SENTENCE_MODEL, SENTENCE_MODEL)


def embed_sentences(texts: Sequence[str]) -> np.ndarray:
    return embed_texts(NETWORK, texts)

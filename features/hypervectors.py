"""Binary hypervectors, packed eight bits to a byte."""

import functools
import hashlib

import numpy as np

BITS = 4096


@functools.cache
def packed_projection(dimensions: int) -> bytes:
    """The fixed random projection: `dimensions` rows of `BITS` signs, packed.

    It is read from SHAKE-128, which is a standard, so every machine and library version has the same one.
    """
    return hashlib.shake_128(b"affordex projection").digest(dimensions * BITS // 8)


@functools.cache
def _projection(dimensions: int) -> np.ndarray:
    signs = np.unpackbits(np.frombuffer(packed_projection(dimensions), np.uint8)).reshape(dimensions, BITS)
    return signs.astype(np.float32) * 2 - 1


def encode(vectors: np.ndarray) -> np.ndarray:
    """N x D vectors to N x BITS/8 bytes: the signs of their projection."""
    return np.packbits(vectors @ _projection(vectors.shape[1]) > 0, axis=1)

"""Binary hypervectors, packed eight bits to a byte."""

import functools
import hashlib

import numpy as np

BITS = 4096
# A block of this many 64-bit words stays in the processor's cache.
WORDS_AT_ONCE = 32_768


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


def bind(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """XOR of hypervectors that broadcast. It is its own inverse, and keeps distances."""
    return a ^ b


def count_ones(hypervectors: np.ndarray) -> np.ndarray:
    """N x B bytes to 8B counters. Counters add and subtract, so a bundle can grow and shrink in any order."""
    return np.unpackbits(hypervectors, axis=1).sum(0, dtype=np.int64)


def majority(counters: np.ndarray, total: int) -> np.ndarray:
    """The bits that more than half of `total` hypervectors have. A tie is 0."""
    return np.packbits(2 * counters > total)


def bundle(hypervectors: np.ndarray) -> np.ndarray:
    """N x B bytes to the B bytes that are nearest to them all."""
    return majority(count_ones(hypervectors), len(hypervectors))


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """N x B and M x B bytes to N x M normalised Hamming distances. B is a multiple of 8.

    Between encoded vectors, it estimates their angle as a share of 180 degrees.
    """
    if len(a) < len(b):
        return distance(b, a).T
    many, few = (np.ascontiguousarray(side).view(np.uint64) for side in (a, b))
    differing = np.empty((len(many), len(few)), np.float32)
    step = max(WORDS_AT_ONCE // max(few.size, 1), 1)
    ones = np.ones(many.shape[1], np.float32)
    for start in range(0, len(many), step):
        differing[start : start + step] = np.bitwise_count(many[start : start + step, None] ^ few) @ ones
    return differing / (8 * a.shape[1])

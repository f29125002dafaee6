"""Binary hypervectors, packed eight bits to a byte."""

import functools
import hashlib

import numpy as np
import simsimd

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


def encode(vectors: np.ndarray, bits: int = BITS) -> np.ndarray:
    """N x D vectors to N x bits/8 bytes: the signs of their projection. Fewer bits are a prefix of more."""
    return np.packbits(vectors @ _projection(vectors.shape[1])[:, :bits] > 0, axis=1)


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
    """N x B and M x B bytes to N x M normalised Hamming distances.

    Between encoded vectors, it estimates their angle as a share of 180 degrees.
    """
    if not len(a) or not len(b):
        return np.zeros((len(a), len(b)), np.float32)
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
    return np.asarray(simsimd.cdist(a, b, "hamming", dtype="bin8", out_dtype="float32")) / (8 * a.shape[1])

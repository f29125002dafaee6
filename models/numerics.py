"""Small array functions that the scorers share. SciPy has some of them, but would slow each command's start."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -60, 60)))


def logit(probabilities: np.ndarray, least: float = 1e-4) -> np.ndarray:
    probabilities = np.clip(probabilities, least, 1 - least)
    return np.log(probabilities / (1 - probabilities))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(1, keepdims=True))


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())

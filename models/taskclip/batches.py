"""A task and a photo as the network reads them, alone and padded into batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Pair:
    """N boxes and K phrases, at least one of each, W wide. Pairs share their photo's and their task's arrays."""

    boxes: np.ndarray
    """N x W."""
    photo: np.ndarray
    """W."""
    phrases: np.ndarray
    """K x W."""
    classes: np.ndarray
    """N rows of `names`."""
    names: np.ndarray
    box_features: np.ndarray
    """N x BOX_FEATURES."""
    priors: np.ndarray
    """N x PRIORS."""
    detected: bool

    def __len__(self) -> int:
        return len(self.boxes)


@dataclass(frozen=True, eq=False)
class Batch:
    """The arrays of some pairs, stacked. A mask is 0 for a box or phrase, and minus infinity for padding."""

    boxes: Tensor
    box_mask: Tensor
    photos: Tensor
    phrases: Tensor
    phrase_mask: Tensor
    names: Tensor
    box_features: Tensor
    priors: Tensor
    detected: Tensor


def padded(pairs: Sequence[Pair], device: torch.device) -> Batch:
    return Batch(
        stack([pair.boxes for pair in pairs], device),
        stack([np.zeros(len(pair)) for pair in pairs], device, -np.inf),
        stack([pair.photo for pair in pairs], device),
        stack([pair.phrases for pair in pairs], device),
        stack([np.zeros(len(pair.phrases)) for pair in pairs], device, -np.inf),
        stack([pair.names[pair.classes] for pair in pairs], device),
        stack([pair.box_features for pair in pairs], device),
        stack([pair.priors for pair in pairs], device),
        torch.tensor([pair.detected for pair in pairs], device=device),
    )


def stack(arrays: Sequence[np.ndarray], device: torch.device, padding: float = 0) -> Tensor:
    stacked = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), padding, np.float32)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return torch.from_numpy(stacked).to(device)


def similar_sizes(pairs: Sequence[Pair], size: int, random: np.random.Generator | None = None) -> list[np.ndarray]:
    """Batches of indices that need little padding. With `random`, both their members and their order vary."""
    lengths = np.array([len(pair) for pair in pairs], float)
    order = np.argsort(lengths * random.uniform(0.7, 1.3, len(pairs)) if random else lengths, kind="stable")
    batches = np.array_split(order, -(-len(pairs) // size))
    return [batches[place] for place in random.permutation(len(batches))] if random else batches

"""A network as a runtime needs it: one tensor in, a tuple of tensors out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from tokenizers import Tokenizer


@dataclass(frozen=True)
class Graph:
    module: torch.nn.Module
    example: torch.Tensor
    shape: Sequence[int]
    """The input's shape, with -1 where it varies."""
    notes: dict = field(default_factory=dict)
    """JSON-able facts that callers need to make the input or read the output."""
    tokenizer: Tokenizer | None = None


class Normalise(torch.nn.Module):
    """N x H x W x 3 bytes to the N x 3 x H x W floats that a model was trained on."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, 3, 1, 1) * 255)
        self.register_buffer("std", torch.tensor(std).view(1, 3, 1, 1) * 255)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std


def example_pixels(count: int, height: int, width: int) -> torch.Tensor:
    return torch.zeros(count, height, width, 3, dtype=torch.uint8)

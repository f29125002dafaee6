"""Rewrites layers into equal ones that pass over a GPU's memory fewer times."""

import itertools
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

QUICK_GELU = 1.702
FROZEN_EPSILON = 1e-5


class Patches(nn.Module):
    """A convolution whose patches do not overlap, as the one matrix product that it is."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias, self.size = convolution.weight, convolution.bias, convolution.kernel_size

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        height, width = self.size
        patches = pixels.unfold(2, height, height).unfold(3, width, width).permute(0, 2, 3, 1, 4, 5).flatten(3)
        return nn.functional.linear(patches, self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


@torch.no_grad()
def fuse(network: nn.Module) -> nn.Module:
    """Changes a float32 network in place."""
    for parent in list(network.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, before), (name, norm) in itertools.pairwise(children):
            if type(before) is nn.Conv2d and type(norm).__name__ == "DetrFrozenBatchNorm2d":
                moments = norm.running_mean, norm.running_var, FROZEN_EPSILON, norm.weight, norm.bias
                before.weight, before.bias = fuse_conv_bn_weights(before.weight, before.bias, *moments)
                before.weight.data = before.weight.contiguous(memory_format=torch.channels_last)
                setattr(parent, name, nn.Identity())
        for name, layer in children:
            if _takes_patches(layer):
                setattr(parent, name, Patches(layer))
        kinds = [type(layer).__name__ for _, layer in children]
        if sorted(kinds) in (["Linear", "Linear", "QuickGELU"], ["Linear", "Linear", "QuickGELUActivation"]):
            # x * sigmoid(kx) is silu(kx) / k, and the layers on either side can take the k.
            widen, narrow = (layer for _, layer in children if isinstance(layer, nn.Linear))
            for parameter in widen.parameters():
                parameter *= QUICK_GELU
            narrow.weight /= QUICK_GELU
            [activation] = (name for name, layer in children if not isinstance(layer, nn.Linear))
            setattr(parent, activation, nn.SiLU(inplace=True))
    return network


def _takes_patches(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.in_channels, layer.groups, layer.padding, layer.dilation) == (3, 1, (0, 0), (1, 1))
        and layer.kernel_size == layer.stride
    )

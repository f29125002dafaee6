"""DINOv2: pixels to the class token."""

import torch
from transformers import AutoImageProcessor, Dinov2Model

from .graph import Graph, Normalise, example_pixels
from .hub import pretrained

SIDE = 168


class Vision(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        processor = pretrained(AutoImageProcessor, name)
        self.normalise, self.model = Normalise(processor.image_mean, processor.image_std), pretrained(Dinov2Model, name)
        # The positions are resized once, here, and not for each batch.
        embeddings = self.model.embeddings
        tokens = torch.zeros(1, 1 + (SIDE // self.model.config.patch_size) ** 2, self.model.config.hidden_size)
        self.positions = torch.nn.Parameter(embeddings.interpolate_pos_encoding(tokens, SIDE, SIDE).detach())
        embeddings.interpolate_pos_encoding = lambda *_: self.positions

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model(pixel_values=self.normalise(pixels)).pooler_output,)


def vision(name: str) -> Graph:
    return Graph(Vision(name), example_pixels(2, SIDE, SIDE), [-1, SIDE, SIDE, 3], {"side": SIDE})

"""DETR: pixels to each query's class logits and box."""

import torch
from transformers import AutoImageProcessor, DetrForObjectDetection

from .graph import Graph, Normalise, example_pixels
from .hub import pretrained


class Detr(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.processor = pretrained(AutoImageProcessor, name)
        self.normalise = Normalise(self.processor.image_mean, self.processor.image_std)
        self.model = pretrained(DetrForObjectDetection, name)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        output = self.model(pixel_values=self.normalise(pixels))
        return output.logits.float().softmax(-1), output.pred_boxes


def vision(name: str) -> Graph:
    module = Detr(name)
    labels, size = module.model.config.id2label, module.processor.size
    notes = {
        "classes": [labels[index] for index in range(len(labels))],
        "shortest_edge": size["shortest_edge"],
        "longest_edge": size["longest_edge"],
    }
    return Graph(module, example_pixels(1, 320, 416), [1, -1, -1, 3], notes)

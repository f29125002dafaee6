"""OWL-ViT: pixels to regions, and text to the queries that score them."""

import torch
from torch.nn.functional import elu, normalize
from transformers import AutoProcessor, OwlViTForObjectDetection

from .graph import Graph, Normalise, example_pixels
from .hub import pretrained

GENERAL_WORDS = [
    "object",
    "tool",
    "hand tool",
    "utensil",
    "container",
    "furniture",
    "device",
    "person",
    "animal",
    "vehicle",
    "food",
    "clothing",
    "sports equipment",
]


class Text(torch.nn.Module):
    def __init__(self, model: OwlViTForObjectDetection) -> None:
        super().__init__()
        self.tower, self.projection = model.owlvit.text_model, model.owlvit.text_projection

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor]:
        return (normalize(self.projection(self.tower(input_ids=tokens).pooler_output), dim=-1),)


class Regions(torch.nn.Module):
    """A region's logit for a text is `scale * (vector . text + shift)`. Its confidence is that of a general word."""

    general: torch.Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        processor = pretrained(AutoProcessor, name)
        self.normalise = Normalise(processor.image_processor.image_mean, processor.image_processor.image_std)
        self.model = pretrained(OwlViTForObjectDetection, name)
        tokens = processor.tokenizer([f"a photo of a {word}" for word in GENERAL_WORDS], padding=True).input_ids
        self.register_buffer("general", Text(self.model)(torch.tensor(tokens))[0].detach())

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        grid = self.model.image_embedder(self.normalise(pixels))[0]
        patches, head = grid.flatten(1, 2), self.model.class_head
        vectors = normalize(head.dense0(patches), dim=-1)
        shift, scale = head.logit_shift(patches)[..., 0], elu(head.logit_scale(patches))[..., 0] + 1
        logit = scale * ((vectors @ self.general.T).amax(-1) + shift)
        return self.model.box_predictor(patches, grid), logit, vectors, scale, shift


def vision(name: str) -> Graph:
    module = Regions(name)
    side = module.model.config.vision_config.image_size
    return Graph(module, example_pixels(1, side, side), [1, side, side, 3], {"side": side})


def text(name: str) -> Graph:
    model = pretrained(OwlViTForObjectDetection, name)
    tokenizer = pretrained(AutoProcessor, name).tokenizer.backend_tokenizer
    length = model.config.text_config.max_position_embeddings
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=0)
    return Graph(Text(model), torch.ones(2, 5, dtype=torch.int64), [-1, -1], tokenizer=tokenizer)

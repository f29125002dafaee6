"""SigLIP's two towers, as transformers has them."""

import torch
from tokenizers import Tokenizer
from torch.nn.functional import normalize
from transformers import AutoImageProcessor, SiglipModel
from transformers.utils.hub import cached_file

from ..runtime.weights import load_weights
from .graph import Graph, Normalise, example_pixels
from .hub import pretrained


class Vision(torch.nn.Module):
    def __init__(self, model: SiglipModel, name: str) -> None:
        super().__init__()
        processor = pretrained(AutoImageProcessor, name)
        self.tower, self.normalise = model.vision_model, Normalise(processor.image_mean, processor.image_std)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.tower(pixel_values=self.normalise(pixels)).pooler_output,)


class Text(torch.nn.Module):
    def __init__(self, model: SiglipModel) -> None:
        super().__init__()
        self.tower = model.text_model

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor]:
        return (normalize(self.tower(input_ids=tokens).pooler_output, dim=-1),)


def vision(name: str) -> Graph:
    model = pretrained(SiglipModel, name)
    side, scale = model.config.vision_config.image_size, model.logit_scale.exp().item()
    notes = {"side": side, "scale": scale, "shift": model.logit_bias.item() / scale}
    return Graph(Vision(model, name), example_pixels(2, side, side), [-1, side, side, 3], notes)


def text(name: str) -> Graph:
    model = pretrained(SiglipModel, name)
    file = load_weights(name, lambda source, offline: cached_file(source, "tokenizer.json", local_files_only=offline))
    tokenizer, length = Tokenizer.from_file(str(file)), model.config.text_config.max_position_embeddings
    # It was trained on texts that are padded to the full length, and reads the last token.
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id("</s>"), length=length)
    return Graph(Text(model), torch.ones(2, length, dtype=torch.int64), [-1, length], tokenizer=tokenizer)

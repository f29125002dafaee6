"""open_clip's two towers. A source is the name of an encoder."""

from typing import Any

import open_clip
import torch
from open_clip.hf_model import HFTextEncoder
from torch.nn.functional import normalize

from .clip_tokens import PROBES, portable_tokenizer
from .clip_weights import load_clip
from .graph import Graph, Normalise, example_pixels


class Vision(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.tower = model.visual
        self.normalise = Normalise(self.tower.preprocess_cfg["mean"], self.tower.preprocess_cfg["std"])

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor]:
        output = self.tower(self.normalise(pixels))
        # A tower that also writes captions gives its patches too.
        return (output[0] if isinstance(output, tuple) else output,)


class CausalText(torch.nn.Module):
    """CLIP's own text tower. A token sees only those before it, so the padding to 77 can be left off."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.visual
        self.model = model

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor]:
        model, length = self.model, tokens.shape[1]
        states = model.token_embedding(tokens) + model.positional_embedding[:length]
        states = model.ln_final(model.transformer(states, attn_mask=model.attn_mask[:length, :length]))
        ends = states[torch.arange(tokens.shape[0]), tokens.argmax(-1)]
        return (normalize(ends @ model.text_projection, dim=-1),)


class AnyText(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.visual
        self.model = model

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model.encode_text(tokens, normalize=True),)


def vision(source: str) -> Graph:
    model, tokenizer = load_clip(source)
    # A model whose text side cannot run is refused before a build, and not after it.
    portable_tokenizer(tokenizer, source)
    settings, scale, bias = model.visual.preprocess_cfg, model.logit_scale.exp().item(), model.logit_bias
    side = settings["size"] if isinstance(settings["size"], int) else settings["size"][0]
    notes = {"side": side, "scale": scale}
    if bias is not None:
        notes["shift"] = bias.item() / scale
    if settings["interpolation"] == "bilinear":
        notes["bilinear"] = True
    return Graph(Vision(model), example_pixels(2, side, side), [-1, side, side, 3], notes)


def text(source: str) -> Graph:
    model, library = load_clip(source)
    tokenizer, padded = portable_tokenizer(library, source), library(list(PROBES[:2]))
    causal = type(model) is open_clip.CLIP and _is_original(model)
    module = CausalText(model) if causal else AnyText(model)
    # A tower from transformers masks its padding. Any other may depend on it.
    if not (causal or isinstance(getattr(model, "text", None), HFTextEncoder)):
        return Graph(module, padded, [-1, padded.shape[1]], tokenizer=tokenizer)
    padding = tokenizer.padding or {}
    tokenizer.enable_padding(pad_id=padding["pad_id"])
    example = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(list(PROBES[:2]))])
    return Graph(module, example, [-1, -1], tokenizer=tokenizer)


def _is_original(model: Any) -> bool:
    plain_projection = isinstance(model.text_projection, torch.nn.Parameter)
    return model.attn_mask is not None and model.text_pool_type == "argmax" and plain_projection

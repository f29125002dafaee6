"""open_clip's two towers. A source is `ARCHITECTURE/TAG`."""

from pathlib import Path
from typing import Any

import open_clip
import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch.nn.functional import normalize
from transformers import CLIPTokenizer

from ...domain.errors import unknown
from ..weights import load_weights
from .graph import Graph, Normalise, example_pixels

CHECKPOINT = "open_clip_model.safetensors"


class Vision(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.tower = model.visual
        self.normalise = Normalise(self.tower.preprocess_cfg["mean"], self.tower.preprocess_cfg["std"])

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.tower(self.normalise(pixels)),)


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


def vision(source: str) -> Graph:
    model = _load(source)
    side = model.visual.preprocess_cfg["size"][0]
    notes = {"side": side, "scale": model.logit_scale.exp().item()}
    return Graph(Vision(model), example_pixels(2, side, side), [-1, side, side, 3], notes)


def text(source: str) -> Graph:
    model = _load(source)
    tokenizer = _byte_pair_tokenizer(open_clip.SimpleTokenizer())
    tokenizer.enable_truncation(model.context_length)
    tokenizer.enable_padding(pad_id=0)
    return Graph(CausalText(model), torch.ones(2, 5, dtype=torch.int64), [-1, -1], tokenizer=tokenizer)


def _load(source: str) -> Any:
    architecture, _, tag = source.partition("/")
    settings = open_clip.get_pretrained_cfg(architecture, tag)
    if not settings:
        raise unknown("encoder", source, ["regions", *("/".join(pair) for pair in open_clip.list_pretrained())])

    def checkpoint(repository: str, offline: bool) -> str:
        if Path(repository).is_absolute():
            return str(Path(repository, CHECKPOINT))
        return hf_hub_download(repository, CHECKPOINT, local_files_only=offline)

    return open_clip.create_model(
        architecture,
        pretrained=load_weights(settings["hf_hub"].rstrip("/"), checkpoint),
        force_quick_gelu=settings.get("quick_gelu", False),
        force_preprocess_cfg={"mean": settings["mean"], "std": settings["std"]},
    )


def _byte_pair_tokenizer(simple: open_clip.SimpleTokenizer) -> Tokenizer:
    start, end = (simple.decoder[token] for token in (simple.sot_token_id, simple.eot_token_id))
    merges: Any = list(simple.bpe_ranks)
    tokenizer = CLIPTokenizer(simple.encoder, merges, unk_token=end, bos_token=start, eos_token=end, pad_token=end)
    return tokenizer.backend_tokenizer

"""A sentence-transformers model: tokens to the mean of their states."""

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from .graph import Graph
from .hub import pretrained


class MeanPooled(torch.nn.Module):
    def __init__(self, name: str, padding: int) -> None:
        super().__init__()
        self.model, self.padding = pretrained(AutoModel, name), padding

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor]:
        real = (tokens != self.padding).long()
        states = self.model(input_ids=tokens, attention_mask=real).last_hidden_state
        return (normalize((states * real[..., None]).sum(1), dim=-1),)


def text(name: str) -> Graph:
    library = pretrained(AutoTokenizer, name)
    tokenizer = library.backend_tokenizer
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding(pad_id=library.pad_token_id)
    example = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(["a", "a longer text"])])
    return Graph(MeanPooled(name, library.pad_token_id), example, [-1, -1], tokenizer=tokenizer)

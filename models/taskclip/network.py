"""The whole network: adapters, global attention, aligner and score function."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...features.runtime.runners import has_cuda
from .batches import Batch, Pair, padded, similar_sizes
from .box_features import BOX_FEATURES, CONFIDENCE, PRIORS
from .layers import Adapter, AlignerLayer, Attention, mlp, zero_linear
from .phrases import phrase_slots
from .settings import Settings

SCORE_WIDTH_PER_HEAD = 8
SHARPNESS = (-1.0, 0.0, 1.0, 4.0)
"""Order-blind pooling takes a softmax-weighted mean at each of these: from near the worst phrase to the best."""
BASE_RATE = 1 / 15
SCORING_BATCH = 64


def device() -> torch.device:
    return torch.device("cuda" if has_cuda() else "cpu")


class ScoreFunction(nn.Module):
    """An MLP on each box's affinities, self-attention among the boxes, and dense layers down to one logit."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        inputs = len(SHARPNESS) if settings.phrase_order == "blind" else phrase_slots(settings)
        width = SCORE_WIDTH_PER_HEAD * settings.heads
        self.from_affinity = nn.Linear(inputs, width)
        # Box features that only detected boxes have keep their zero weights in a model that never saw such a box.
        self.from_cues = zero_linear(BOX_FEATURES, width) if settings.cues else None
        self.from_priors = nn.Linear(PRIORS, width) if settings.prior else None
        self.encode = nn.Sequential(nn.ReLU(), nn.Linear(width, width))
        self.among_boxes = Attention(width, settings.heads) if settings.score_attention else None
        self.dense = mlp(width, width, 1)

    def forward(self, affinity: Tensor, batch: Batch, box_mask: Tensor) -> Tensor:
        if self.settings.phrase_order == "blind":
            logits = affinity[:, :, None] * affinity.new_tensor(SHARPNESS)[:, None]
            weights = (logits + batch.phrase_mask[:, None, None]).softmax(-1)
            affinity = (weights * affinity[:, :, None]).sum(-1)
        else:
            empty_slots = phrase_slots(self.settings) - affinity.shape[-1]
            affinity = nn.functional.pad(affinity * batch.phrase_mask.exp()[:, None], (0, empty_slots))
        hidden = self.from_affinity(affinity)
        if self.from_cues:
            hidden = hidden + self.from_cues(batch.box_features)
        if self.from_priors:
            hidden = hidden + self.from_priors(batch.priors)
        encoded = self.encode(hidden)
        if self.among_boxes:
            encoded = self.among_boxes(encoded, box_mask)
        return self.dense(encoded)[..., 0] + math.log(BASE_RATE)


class Network(nn.Module):
    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.dropout = nn.Dropout(settings.dropout)
        self.box_adapter = Adapter(width, settings.adapter_mix) if settings.adapter_mix else nn.Identity()
        self.text_adapter = Adapter(width, settings.adapter_mix) if settings.adapter_mix else nn.Identity()
        self.from_name = nn.Linear(width, width, bias=False) if settings.class_names else None
        self.global_attention = Attention(width, settings.heads) if settings.global_attention else None
        self.aligner = nn.ModuleList(AlignerLayer(width, settings.heads) for _ in range(settings.layers))
        self.score_function = ScoreFunction(settings)
        self.realness = (
            nn.Sequential(nn.Linear(BOX_FEATURES, 32), nn.ReLU(), zero_linear(32, 1)) if settings.cues else None
        )
        if self.from_name:
            nn.init.eye_(self.from_name.weight)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Two logits for each box, pairs x boxes: that its object suits the task, and that it is a real object."""
        boxes, phrases = self.box_adapter(self.dropout(batch.boxes)), self.text_adapter(batch.phrases)
        box_mask, real = batch.box_mask, torch.full_like(batch.box_mask, 30)
        if self.from_name:
            boxes = boxes + self.from_name(batch.names)
        if self.realness:
            # Starting from the detector's own confidence, this also serves a model that saw only true boxes.
            guess = 3 * batch.box_features[..., CONFIDENCE] - 2
            real = torch.where(batch.detected[:, None], guess + self.realness(batch.box_features)[..., 0], real)
            box_mask = box_mask + nn.functional.logsigmoid(real.detach())
        if self.global_attention:
            boxes = self.global_attention(boxes, None, self.dropout(batch.photos[:, None]))
        for layer in self.aligner:
            boxes, phrases = layer(boxes, box_mask, phrases, batch.phrase_mask)
        width = boxes.shape[-1]
        boxes, phrases = (nn.functional.layer_norm(tokens, [width]) for tokens in (boxes, phrases))
        affinity = boxes @ phrases.transpose(1, 2) / math.sqrt(width)
        return self.score_function(affinity, batch, box_mask), real

    @torch.inference_mode()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """The boxes of the first pair, then those of the second, and so on, in 0..1."""
        self.eval()
        where, found = next(self.parameters()).device, {}
        for places in similar_sizes(pairs, SCORING_BATCH):
            suits, real = self(padded([pairs[place] for place in places], where))
            found.update(zip(places, (suits.double().sigmoid() * real.double().sigmoid()).cpu().numpy(), strict=True))
        return np.concatenate([found[place][: len(pair)] for place, pair in enumerate(pairs)])

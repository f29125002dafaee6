"""The training loop: AdamW, with early stopping on the validation loss."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from ...domain.errors import AffordexError
from ..training import Progress
from .batches import Pair, padded, similar_sizes, stack
from .network import SCORING_BATCH, Network, device
from .samples import Sample
from .settings import Settings

WARM_UP = 0.05
LARGEST_GRADIENT = 1.0


@dataclass(frozen=True)
class History:
    training_loss: list[float]
    validation_loss: list[float]
    """Empty without a validation split."""
    kept_epoch: int


def run_epochs(
    network: Network,
    training: Sequence[Sample],
    validation: Sequence[Sample],
    random: np.random.Generator,
    progress: Progress,
) -> History:
    """Trains in place. With early stopping, the network ends as it was after its best epoch."""
    settings, pairs = network.settings, [sample.pair for sample in training]
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    steps = settings.epochs * math.ceil(len(training) / settings.batch)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2)
    )
    losses, checks, kept, best = [], [], 0, None
    progress("Training", 0, steps)
    for epoch in range(1, settings.epochs + 1):
        network.train()
        total = 0.0
        for places in similar_sizes(pairs, settings.batch, random):
            samples = [training[place] for place in places]
            loss = _loss(network, samples, [_varied(sample, settings, random) for sample in samples])
            optimiser.zero_grad()
            (loss / len(samples)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT, foreach=True)
            optimiser.step()
            schedule.step()
            total += loss.item()
            progress("Training", schedule.last_epoch, steps)
        if not math.isfinite(total):
            raise AffordexError("Training diverged. Lower the learning rate, with --set learning_rate=VALUE.")
        losses.append(total / len(training))
        checks += [_validation_loss(network, validation)] if validation else []
        if not (checks and settings.patience):
            kept = epoch
        elif checks[-1] == min(checks):
            kept, best = epoch, copy.deepcopy(network.state_dict())
        elif epoch - kept >= settings.patience:
            break
    if best:
        network.load_state_dict(best)
    progress("Training", steps, steps)
    return History(losses, checks, kept)


def _varied(sample: Sample, settings: Settings, random: np.random.Generator) -> Pair:
    """One of the sample's wordings, with some phrases dropped so that the network leans on none."""
    pair = sample.wordings[random.integers(len(sample.wordings))]
    count = len(pair.phrases)
    kept = random.permutation(count)[: math.ceil(count * (1 - settings.phrase_dropout))]
    # Where phrases count by position, dropping some would move the others.
    return pair if settings.phrase_order == "fixed" else replace(pair, phrases=pair.phrases[kept])


def _loss(network: Network, samples: Sequence[Sample], pairs: Sequence[Pair]) -> Tensor:
    """The sum over pairs: of each one's mean squared error, or of its boxes' cross-entropy."""
    batch = padded(pairs, device())
    suits, real = network(batch)
    present, preferred = batch.box_mask.exp(), stack([sample.preferred for sample in samples], device())
    if network.settings.loss == "mse":
        return (((suits.sigmoid() * real.sigmoid() - preferred) ** 2 * present).sum(1) / present.sum(1)).sum()
    entropy = nn.functional.binary_cross_entropy_with_logits
    if not network.realness:
        return entropy(suits, preferred, present, reduction="sum")
    # The two logits are a chain: only a box that is a real object says anything about what suits.
    is_real = stack([sample.real for sample in samples], device())
    return entropy(suits, preferred, is_real, reduction="sum") + entropy(real, is_real, present, reduction="sum") / 10


@torch.inference_mode()
def _validation_loss(network: Network, samples: Sequence[Sample]) -> float:
    network.eval()
    batches = similar_sizes([sample.pair for sample in samples], SCORING_BATCH)
    parts = ([samples[place] for place in places] for places in batches)
    return sum(_loss(network, part, [sample.pair for sample in part]).item() for part in parts) / len(samples)

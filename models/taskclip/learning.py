"""From judged pairs to weights: fit the projection, split, train, and choose each task's threshold."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from ...domain.errors import AffordexError
from ...features.encoders import Encoder
from ..crop_space import CropSpace
from ..training import Examples, Progress, Weights
from .inputs import InputBuilder
from .network import Network, device
from .phrases import phrases_of
from .projection import Projection, fit_projection
from .samples import Sample, samples_of
from .selection import best_threshold
from .settings import Settings
from .training_loop import run_epochs

PROJECTION_SAMPLE = 20_000
FEWEST_VALIDATION_IMAGES = 10
"""A loss on fewer would stop training by chance."""


def learn(
    examples: Sequence[Examples], encoders: Sequence[Encoder], settings: Settings, seed: int, progress: Progress
) -> Weights:
    if not any(part.preferred.any() for part in examples):
        raise AffordexError("The labels have no preferred box, so there is nothing to learn.")
    random, vectors = np.random.default_rng(seed), CropSpace("taskclip", encoders)
    projection = _projection(examples, vectors, settings)
    settings.require_heads_divide(projection.width)
    inputs = InputBuilder(encoders, vectors, projection, settings)
    samples = [sample for part in examples for sample in samples_of(part, inputs, settings.boxes == "both")]
    training, validation = split(samples, settings.validation, random)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = Network(projection.width, settings).to(device())
        history = run_epochs(network, training, validation, random, progress)
    arrays = {f"network.{name}": values.cpu().numpy() for name, values in network.state_dict().items()}
    arrays |= {f"space.{name}": values for name, values in asdict(projection).items()}
    notes = {"entries": _entries(examples), "thresholds": _thresholds(network, samples), **asdict(history)}
    return Weights(arrays, notes)


def split(samples: Sequence[Sample], share: float, random: np.random.Generator) -> tuple[list[Sample], list[Sample]]:
    """Training and validation, by image. All is for training where either side would be too small to tell anything."""
    images = sorted({sample.image for sample in samples})
    held = {images[place] for place in random.permutation(len(images))[: round(share * len(images))]}
    training = [sample for sample in samples if sample.image not in held]
    validation = [sample for sample in samples if sample.image in held]
    usable = all(any(sample.preferred.any() for sample in side) for side in (training, validation))
    return (training, validation) if usable and len(held) >= FEWEST_VALIDATION_IMAGES else (list(samples), [])


def _projection(examples: Sequence[Examples], vectors: CropSpace, settings: Settings) -> Projection:
    boxes = [vectors.boxes(part.true) for part in examples if len(part.true)]
    texts = {text for part in examples for entry in part.entries for text in phrases_of(entry, settings)}
    if settings.class_names:
        texts |= {name for part in examples for name in part.true.class_names if name}
    sample = np.concatenate([part[:: 1 + sum(map(len, boxes)) // PROJECTION_SAMPLE] for part in boxes])
    return fit_projection(sample, vectors.texts(sorted(texts)), settings.width)


def _entries(examples: Sequence[Examples]) -> list[list[dict]]:
    """For each task, its own entry and then those of the user's other words for it."""
    by_task = {
        entry.task: [asdict(words) for words in (entry, *(part.wordings[number] if part.wordings else ()))]
        for part in examples
        for number, entry in enumerate(part.entries)
    }
    return list(by_task.values())


def _thresholds(network: Network, samples: Sequence[Sample]) -> dict[str, float]:
    """From training and validation pairs together: on detected boxes, if the network learned from any."""
    samples = [sample for sample in samples if sample.pair.detected] or samples
    thresholds = {}
    for task in sorted({sample.task for sample in samples}):
        own = [sample for sample in samples if sample.task == task]
        scores = network.scores([sample.pair for sample in own])
        if (threshold := best_threshold(scores, np.concatenate([sample.preferred for sample in own]))) is not None:
            thresholds[task] = threshold
    return thresholds

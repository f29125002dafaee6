"""From judged pairs to weights: fit the space, split, descend, and choose each task's threshold."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from ...domain.errors import AffordexError
from ...features.encoders import Encoder
from ..training import Examples, Progress, Weights
from .descent import descend
from .lessons import Lesson, lessons_of
from .network import Network, device
from .phrases import phrases_of
from .reader import Reader, Vectors
from .selection import best_threshold
from .settings import Settings
from .space import Space, fit_space

SPACE_SAMPLE = 20_000
FEWEST_VALIDATION_IMAGES = 10
"""A loss on fewer would stop training by chance."""


def learn(
    examples: Sequence[Examples], encoders: Sequence[Encoder], settings: Settings, seed: int, progress: Progress
) -> Weights:
    if not any(part.preferred.any() for part in examples):
        raise AffordexError("The labels have no preferred box, so there is nothing to learn.")
    random, vectors = np.random.default_rng(seed), Vectors(encoders)
    space = _space(examples, vectors, settings)
    settings.require_heads_divide(space.width)
    reader = Reader(encoders, vectors, space, settings)
    lessons = [lesson for part in examples for lesson in lessons_of(part, reader, settings.boxes == "both")]
    training, validation = split(lessons, settings.validation, random)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = Network(space.width, settings).to(device())
        history = descend(network, training, validation, random, progress)
    arrays = {f"network.{name}": values.cpu().numpy() for name, values in network.state_dict().items()}
    arrays |= {f"space.{name}": values for name, values in asdict(space).items()}
    notes = {"entries": _entries(examples), "thresholds": _thresholds(network, lessons), **asdict(history)}
    return Weights(arrays, notes)


def split(lessons: Sequence[Lesson], share: float, random: np.random.Generator) -> tuple[list[Lesson], list[Lesson]]:
    """Training and validation, by image. All is for training where either side would be too small to tell anything."""
    images = sorted({lesson.image for lesson in lessons})
    held = {images[place] for place in random.permutation(len(images))[: round(share * len(images))]}
    training = [lesson for lesson in lessons if lesson.image not in held]
    validation = [lesson for lesson in lessons if lesson.image in held]
    usable = all(any(lesson.preferred.any() for lesson in side) for side in (training, validation))
    return (training, validation) if usable and len(held) >= FEWEST_VALIDATION_IMAGES else (list(lessons), [])


def _space(examples: Sequence[Examples], vectors: Vectors, settings: Settings) -> Space:
    boxes = [vectors.boxes(part.true) for part in examples if len(part.true)]
    texts = {text for part in examples for entry in part.entries for text in phrases_of(entry, settings)}
    if settings.class_names:
        texts |= {name for part in examples for name in part.true.class_names if name}
    sample = np.concatenate([part[:: 1 + sum(map(len, boxes)) // SPACE_SAMPLE] for part in boxes])
    return fit_space(sample, vectors.texts(sorted(texts)), settings.width)


def _entries(examples: Sequence[Examples]) -> list[list[dict]]:
    """For each task, its own entry and then those of the user's other words for it."""
    by_task = {
        entry.task: [asdict(words) for words in (entry, *(part.wordings[number] if part.wordings else ()))]
        for part in examples
        for number, entry in enumerate(part.entries)
    }
    return list(by_task.values())


def _thresholds(network: Network, lessons: Sequence[Lesson]) -> dict[str, float]:
    """From training and validation pairs together: on detected boxes, if the network learned from any."""
    lessons = [lesson for lesson in lessons if lesson.pair.detected] or lessons
    thresholds = {}
    for task in sorted({lesson.task for lesson in lessons}):
        own = [lesson for lesson in lessons if lesson.task == task]
        scores = network.scores([lesson.pair for lesson in own])
        if (threshold := best_threshold(scores, np.concatenate([lesson.preferred for lesson in own]))) is not None:
            thresholds[task] = threshold
    return thresholds

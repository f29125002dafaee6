"""Fits a `context` model: preferences from every label, then the detector's errors from the photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates, concatenated
from ..training import Examples, Progress
from ..zero_shot.suitability import suitability
from .hypotheses import Logits, class_numbers, name_logits
from .parameters import Learned, Words
from .preference import Judgements, fit_preference
from .prototypes import NOTHING, fit_prototypes
from .rescorer import Detections, GroundTruth, assumed_calibrator, fit_calibrator, fit_rescorer, matches
from .scene import scene_of
from .scorer import Context
from .settings import Settings

STAGES = 3
MOST_BOXES = 150_000
MOST_HYPOTHESES = 12_000_000
"""Detected boxes times classes. Photos beyond either limit teach preferences only."""
THRESHOLD_PHOTOS = 1000
ASSUMED_F1_LOSS = 0.75
"""What a detector is taken to leave of the F1 on labelled boxes, where no photos tell."""


def learn(
    examples: Sequence[Examples], encoders: Sequence[Encoder], settings: Settings, seed: int, progress: Progress
) -> tuple[Words, Learned]:
    rng = np.random.default_rng(seed)
    progress("Training", 0, STAGES)
    examples = [replace(part, true=_with_classes(part)) for part in examples]
    pictured = [part for part in examples if part.detected is not None and len(part.detected)]
    pictured = pictured if settings.detector_errors else []
    boxes = [part.true for part in examples] + [part.detected for part in pictured if part.detected]
    classes = tuple(sorted({part.class_names[number] for part in boxes for number in np.unique(part.classes)}))
    entries, wordings = examples[0].entries, examples[0].wordings or [()] * len(examples[0].entries)
    encoders = encoders if settings.embeddings and pictured else []
    tasks = tuple((entry, *others) for entry, others in zip(entries, wordings, strict=True))
    words = Words(classes, tasks, tuple(encoder.id for encoder in encoders))

    images = np.unique(np.concatenate([part.images for part in examples]))
    judgements = []
    for part in examples:
        scene = scene_of(part.true, np.arange(len(part.true)), _numbers(part.true, classes), part.true.confidence)
        judgements.append(Judgements(scene, part.judged, part.preferred, np.searchsorted(images, part.images)))
    preference = fit_preference(judgements, len(classes), settings, rng)
    labelled = np.bincount(np.concatenate([part.scene.objects.classes for part in judgements]), minlength=len(classes))
    unobserved = np.array([_bank_probabilities(entry, classes) for entry in entries]) / (1 + preference.tallies.seen)
    learned = Learned(preference, unobserved, assumed_calibrator(labelled, preference.usual), (), None, np.zeros(2))
    progress("Training", 1, STAGES)

    if pictured:
        learned = _with_detector(learned, _joined(pictured, classes, rng), classes, encoders, settings, rng)
    progress("Training", 2, STAGES)

    model = Context(words, learned, encoders)
    true = _threshold(model, examples, rng, detected=False)
    detected = _threshold(model, pictured, rng, detected=True) if pictured else true * ASSUMED_F1_LOSS
    progress("Training", STAGES, STAGES)
    return words, replace(learned, thresholds=np.array([true, detected]))


def _with_classes(part: Examples) -> Candidates:
    """The true boxes, where one without a class has the first task that it is preferred for as its class."""
    true = part.true
    nameless = ~true.classed & part.preferred.any(0)
    classes = np.where(nameless, len(true.class_names) + part.preferred.argmax(0), true.classes)
    return replace(true, classes=classes, class_names=(*true.class_names, *(entry.task for entry in part.entries)))


def _numbers(boxes: Candidates, classes: Sequence[str]) -> np.ndarray:
    """As `class_numbers`, but the empty name is a class too: labelled objects that no task wants."""
    return np.searchsorted(classes, np.array(boxes.class_names, str))[boxes.classes]


def _bank_probabilities(entry: TaskEntry, classes: Sequence[str]) -> np.ndarray:
    return 0.01 + 0.3 * suitability(entry).of_classes(classes)


def _joined(
    parts: Sequence[Examples], classes: tuple[str, ...], rng: np.random.Generator
) -> tuple[Candidates, Candidates, np.ndarray]:
    """The detected and true boxes of as many photos as are worth learning from, and a number for each one's image."""
    total = sum(len(part.detected or ()) for part in parts)
    share = min(MOST_BOXES, MOST_HYPOTHESES / len(classes)) / total
    if share < 1:
        parts = [part.take(rng.permutation(len(part.images))[: int(share * len(part.images)) + 1]) for part in parts]
    images = np.unique(np.concatenate([part.images for part in parts]), return_inverse=True)[1]
    detected = concatenated([part.detected for part in parts if part.detected is not None])
    return detected, concatenated([part.true for part in parts]), rng.permutation(images.max() + 1)[images]


def _with_detector(
    learned: Learned,
    photos: tuple[Candidates, Candidates, np.ndarray],
    classes: tuple[str, ...],
    encoders: Sequence[Encoder],
    settings: Settings,
    rng: np.random.Generator,
) -> Learned:
    detected, true, images = photos
    objects, predicted, true_classes = (
        matches(detected, true),
        class_numbers(detected, classes),
        _numbers(true, classes),
    )
    truth = GroundTruth(objects, np.append(true_classes, NOTHING)[objects], images[detected.photo])
    if (objects == NOTHING).all():
        return learned
    prototypes, by_encoder = [], []
    for encoder in encoders:
        fitted, similarity = fit_prototypes(
            np.vstack([boxes.embeddings[encoder.id].vectors for boxes in (detected, true)]),
            np.concatenate([truth.classes, true_classes]),
            np.concatenate([predicted, true_classes]),
            np.concatenate([truth.images, images[true.photo]]),
            len(classes),
        )
        prototypes.append(fitted)
        by_encoder.append(Logits(name_logits(detected, encoder, classes), similarity[: len(detected)]))
    boxes = Detections(detected, predicted, by_encoder)
    calibrator = fit_calibrator(boxes, truth, learned.calibrator)
    return replace(
        learned,
        calibrator=calibrator,
        prototypes=tuple(prototypes),
        rescorer=fit_rescorer(boxes, truth, calibrator, settings, rng),
    )


def _threshold(model: Context, examples: Sequence[Examples], rng: np.random.Generator, detected: bool) -> float:
    """For calibrated scores, F1 peaks where the threshold is half of that peak."""
    scores, positives = [], 0
    for part in examples:
        part = part.take(rng.permutation(len(part.images))[:THRESHOLD_PHOTOS])
        boxes = part.detected if detected else part.true
        if boxes:
            positives += part.preferred.sum()
            scores += [model.probabilities(boxes, task)[judged[boxes.photo]] for task, judged in enumerate(part.judged)]
    hits = np.cumsum(np.sort(np.concatenate([*scores, [0]]))[::-1])
    return float(np.clip((hits / (np.arange(1, len(hits) + 1) + max(positives, hits[-1]))).max(), 0.15, 0.5))

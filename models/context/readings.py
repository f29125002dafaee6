"""A reading is a box taken as an object of one class. This is the evidence for and against readings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...features.encoders import Encoder
from ...features.runtime.texts import embed_once
from ..candidates import Candidates
from .layout import Neighbours, group_sums, neighbours, numbered, shapes
from .looks import NOTHING
from .network import logit
from .scene import AREA, ASPECT, Scene, unusual

OVERLAPS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Sight:
    """What one encoder makes of N boxes."""

    named: np.ndarray
    """N x C logits for the names of the classes."""
    likeness: np.ndarray
    """N x (2C + 1), from `Looks`."""


def class_numbers(candidates: Candidates, classes: Sequence[str]) -> np.ndarray:
    """The place of each box's class in `classes`, or NOTHING."""
    places = {name.lower(): place for place, name in enumerate(classes) if name}
    return np.array([places.get(name.lower(), NOTHING) for name in candidates.class_names], np.intp)[candidates.classes]


def name_logits(candidates: Candidates, encoder: Encoder, classes: Sequence[str]) -> np.ndarray:
    texts = [f"a photo of a {name or 'thing'}" for name in classes]
    return candidates.embeddings[encoder.id].logits(embed_once(encoder.id, texts, encoder.embed_texts))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(1, keepdims=True))


def class_evidence(
    candidates: Candidates, confusion: np.ndarray, usual: np.ndarray, sights: Sequence[Sight]
) -> np.ndarray:
    """K x N x C: the kinds of evidence for each class. `confusion` is N x C, given what the detector said."""
    count, shape, sure = len(usual), shapes(candidates), candidates.confidence[:, None]
    fit = -np.log(usual[:, 1]).sum(1) - sum(
        np.minimum(((shape[:, column, None] - usual[:, 0, axis]) / usual[:, 1, axis]) ** 2, 16) / 2
        for axis, column in enumerate((AREA, ASPECT))
    )
    kinds = [np.log(confusion), np.log(confusion) * sure**2, fit]
    for sight in sights:
        kinds += [log_softmax(sight.named), 20 * sight.likeness[:, :count]]
    return np.stack(kinds, dtype=np.float32)


def reading_inputs(
    candidates: Candidates, said: np.ndarray, readings: Scene, usual: np.ndarray, sights: Sequence[Sight]
) -> np.ndarray:
    """One row a reading. Its `confidence` is the class's chance if the box holds an object at all.

    `said` is the detector's class of each candidate, or NOTHING.
    """
    rows, classes, given = readings.rows, readings.objects.classes, readings.objects.confidence
    confidence, shape, count = candidates.confidence[rows], shapes(readings.objects), len(usual)
    strength, of_class = confidence**2 * given, numbered(readings.objects.photo, classes)
    best = np.zeros(of_class.max() + 1, np.float32)
    np.maximum.at(best, of_class, strength)
    columns = [
        logit(given),
        given,
        logit(confidence),
        confidence,
        np.log(confidence / np.maximum(readings.objects.photo_max(confidence), 1e-6) + 1e-4),
        said[rows] == classes,
        np.log1p(candidates.counts[readings.objects.photo]),
        np.log1p(group_sums(of_class, strength) - strength),
        np.log1p(group_sums(of_class, given) - given),
        logit(best[of_class]),
        shape,
        unusual(shape, classes, usual),
        np.abs(unusual(shape, classes, usual)),
    ]
    seen = np.zeros(len(rows), np.float32)
    for sight in sights:
        alike = sight.likeness[rows, classes]
        named = log_softmax(sight.named)[rows, classes]
        columns += [named, np.exp(named), sight.named[rows, classes], alike, sight.likeness[rows, count + classes]]
        columns += [alike - sight.likeness[:, :count].max(1)[rows], sight.likeness[rows, -1]]
        seen += alike
    blocks = neighbours(readings.objects, readings.objects, touching=True)
    overlaps = [_overlaps(readings, confidence, strength, seen, pairs) for pairs in blocks]
    return np.column_stack([*columns, np.concatenate(overlaps)]).astype(np.float32)


def _overlaps(
    readings: Scene, confidence: np.ndarray, strength: np.ndarray, seen: np.ndarray, pairs: Neighbours
) -> np.ndarray:
    """Boxes that agree vouch for each other. One that holds several sure ones, or lies in one, is a group or a part."""
    classes, given = readings.objects.classes, readings.objects.confidence
    pairs = pairs.where(readings.rows[pairs.own] != readings.rows[pairs.other])
    alike = classes[pairs.own] == classes[pairs.other]
    peers, others = pairs.where(alike), pairs.where(~alike)
    weight, rival = strength[peers.other], strength[others.other]
    surer = confidence[peers.other] > confidence[peers.own]
    near = weight * peers.iou**2
    columns = [
        *(np.log1p(peers.sum(weight * (peers.iou > overlap))) for overlap in OVERLAPS),
        *(peers.max(weight * surer * (peers.iou > overlap)) for overlap in OVERLAPS),
        peers.max(surer * peers.iou * given[peers.other]),
        peers.max(surer * peers.inside * weight),
        peers.max(surer * peers.holds * weight),
        np.log1p(peers.sum(weight * (peers.holds > 0.8) * (peers.iou < 0.5))),
        peers.max(weight * (peers.inside > 0.8) * (peers.iou < 0.5)),
        (peers.sum(weight * peers.iou**3) + 0.05) / (peers.sum(weight * peers.iou) + 0.1),
        peers.sum(near * (seen[peers.other] - seen[peers.own])) / (peers.sum(near) + 0.1),
        others.max(rival * others.iou),
        others.max(rival * (others.iou > 0.6)),
        others.max(rival * others.inside),
    ]
    return np.column_stack(columns)


def repeat_inputs(readings: Scene) -> np.ndarray:
    """One row a reading, whose `confidence` is its chance of being right: do likelier boxes show the same object?

    The first column is its IoU with the nearest likelier box of its class.
    """
    objects = readings.objects
    chance, box_chance = objects.confidence, group_sums(readings.rows, objects.confidence)
    share, blocks = chance / np.maximum(box_chance, 1e-9), []
    for pairs in neighbours(objects, objects, touching=True):
        pairs = pairs.where(ahead(readings, box_chance, pairs.other, pairs.own))
        alike = objects.classes[pairs.own] == objects.classes[pairs.other]
        peers = pairs.where(alike)
        weight = chance[peers.other]
        columns = [
            peers.max(peers.iou * np.sqrt(share[peers.other])),
            *(peers.sum(weight * (peers.iou > overlap)) for overlap in OVERLAPS),
            *(peers.max(weight * part) for part in (peers.iou, peers.inside, peers.holds)),
            peers.max(peers.iou),
            pairs.max(pairs.iou),
            pairs.max(pairs.iou * box_chance[pairs.other]),
        ]
        blocks.append(np.column_stack(columns))
    return np.column_stack([np.concatenate(blocks), logit(box_chance), logit(chance)]).astype(np.float32)


def ahead(readings: Scene, box_chance: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether the box of each `first` reading is likelier than that of `second`. Ties go to the earlier box."""
    tied = (box_chance[first] == box_chance[second]) & (readings.rows[first] < readings.rows[second])
    return (box_chance[first] > box_chance[second]) | tied

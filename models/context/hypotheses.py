"""Features of class hypotheses. A hypothesis is a box taken as an object of one class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...features.encoders import Encoder
from ...features.language.bank.names import index_of
from ...features.runtime.texts import embed_once
from ..candidates import Candidates
from ..numerics import log_softmax, logit
from ..overlaps import Pairs, neighbours
from .layout import group_sums, numbered, shapes
from .prototypes import NOTHING
from .scene import AREA, ASPECT, Scene, unusual

OVERLAPS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Logits:
    """What one encoder makes of N boxes."""

    named: np.ndarray
    """N x C logits for the names of the classes."""
    similarity: np.ndarray
    """N x (2C + 1), from `Prototypes`."""


def class_numbers(candidates: Candidates, classes: Sequence[str]) -> np.ndarray:
    """The place of each box's class in `classes`, or NOTHING."""
    return class_places(candidates.class_names, classes)[candidates.classes]


def class_places(names: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """The place of each name in `classes`, or NOTHING. Two names of one object, as sofa and couch, agree."""
    places = {name.lower(): place for place, name in enumerate(classes) if name}
    objects = {index_of(name): place for name, place in places.items()} | {None: NOTHING}
    return np.array([places.get(name.lower(), objects.get(index_of(name), NOTHING)) for name in names], np.intp)


def name_logits(
    candidates: Candidates, encoder: Encoder, classes: Sequence[str], among: np.ndarray | bool = True
) -> np.ndarray:
    """N x C. A box that is not flagged in `among`, or that the encoder did not see, has zeros."""
    texts, embedded = [f"a photo of a {name or 'thing'}" for name in classes], candidates.embeddings[encoder.id]
    logits, rows = np.zeros((len(candidates), len(classes)), np.float32), embedded.present & among
    logits[rows] = embedded[rows].logits(embed_once(encoder.id, texts, encoder.embed_texts))
    return logits


def class_evidence(
    candidates: Candidates, confusion: np.ndarray, usual: np.ndarray, by_encoder: Sequence[Logits]
) -> np.ndarray:
    """K x N x C: the kinds of evidence for each class. `confusion` is N x C, given the predicted class."""
    count, shape, sure = len(usual), shapes(candidates), candidates.confidence[:, None]
    fit = -np.log(usual[:, 1]).sum(1) - sum(
        np.minimum(((shape[:, column, None] - usual[:, 0, axis]) / usual[:, 1, axis]) ** 2, 16) / 2
        for axis, column in enumerate((AREA, ASPECT))
    )
    kinds = [np.log(confusion), np.log(confusion) * sure**2, fit]
    for encoded in by_encoder:
        kinds += [log_softmax(encoded.named), 20 * encoded.similarity[:, :count]]
    return np.stack(kinds, dtype=np.float32)


def hypothesis_inputs(
    candidates: Candidates, predicted: np.ndarray, hypotheses: Scene, usual: np.ndarray, by_encoder: Sequence[Logits]
) -> np.ndarray:
    """One row a hypothesis. Its `confidence` is the class's probability if the box holds an object at all.

    `predicted` is the detector's class of each candidate, or NOTHING.
    """
    rows, classes, given = hypotheses.rows, hypotheses.objects.classes, hypotheses.objects.confidence
    confidence, shape, count = candidates.confidence[rows], shapes(hypotheses.objects), len(usual)
    strength, of_class = confidence**2 * given, numbered(hypotheses.objects.photo, classes)
    best = np.zeros(of_class.max() + 1, np.float32)
    np.maximum.at(best, of_class, strength)
    columns = [
        logit(given),
        given,
        logit(confidence),
        confidence,
        np.log(confidence / np.maximum(hypotheses.objects.photo_max(confidence), 1e-6) + 1e-4),
        predicted[rows] == classes,
        np.log1p(candidates.counts[hypotheses.objects.photo]),
        np.log1p(group_sums(of_class, strength) - strength),
        np.log1p(group_sums(of_class, given) - given),
        logit(best[of_class]),
        shape,
        unusual(shape, classes, usual),
        np.abs(unusual(shape, classes, usual)),
    ]
    seen = np.zeros(len(rows), np.float32)
    for encoded in by_encoder:
        alike = encoded.similarity[rows, classes]
        named = log_softmax(encoded.named)[rows, classes]
        columns += [
            named,
            np.exp(named),
            encoded.named[rows, classes],
            alike,
            encoded.similarity[rows, count + classes],
        ]
        columns += [alike - encoded.similarity[:, :count].max(1)[rows], encoded.similarity[rows, -1]]
        seen += alike
    blocks = neighbours(hypotheses.objects, hypotheses.objects, touching=True)
    overlaps = [_overlaps(hypotheses, confidence, strength, seen, pairs) for pairs in blocks]
    return np.column_stack([*columns, np.concatenate(overlaps)]).astype(np.float32)


def _overlaps(
    hypotheses: Scene, confidence: np.ndarray, strength: np.ndarray, seen: np.ndarray, pairs: Pairs
) -> np.ndarray:
    """Overlaps with other hypotheses. A box that holds several confident ones, or lies in one, is a group or a part."""
    classes, given = hypotheses.objects.classes, hypotheses.objects.confidence
    pairs = pairs.where(hypotheses.rows[pairs.own] != hypotheses.rows[pairs.other])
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


def repeat_inputs(hypotheses: Scene) -> np.ndarray:
    """One row a hypothesis, whose `confidence` is its probability: do likelier boxes show the same object?

    The first column is its IoU with the nearest likelier box of its class.
    """
    objects = hypotheses.objects
    probability, box_probability = objects.confidence, group_sums(hypotheses.rows, objects.confidence)
    share, blocks = probability / np.maximum(box_probability, 1e-9), []
    for pairs in neighbours(objects, objects, touching=True):
        pairs = pairs.where(ahead(hypotheses, box_probability, pairs.other, pairs.own))
        alike = objects.classes[pairs.own] == objects.classes[pairs.other]
        peers = pairs.where(alike)
        weight = probability[peers.other]
        columns = [
            peers.max(peers.iou * np.sqrt(share[peers.other])),
            *(peers.sum(weight * (peers.iou > overlap)) for overlap in OVERLAPS),
            *(peers.max(weight * part) for part in (peers.iou, peers.inside, peers.holds)),
            peers.max(peers.iou),
            pairs.max(pairs.iou),
            pairs.max(pairs.iou * box_probability[pairs.other]),
        ]
        blocks.append(np.column_stack(columns))
    return np.column_stack([np.concatenate(blocks), logit(box_probability), logit(probability)]).astype(np.float32)


def ahead(hypotheses: Scene, box_probability: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether the box of each `first` hypothesis is likelier than that of `second`. Ties go to the earlier box."""
    tied = (box_probability[first] == box_probability[second]) & (hypotheses.rows[first] < hypotheses.rows[second])
    return (box_probability[first] > box_probability[second]) | tied

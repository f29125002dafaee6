"""Which objects a detector's boxes really show. It is learned from photos with labels, for all tasks at once.

A box is read as up to three classes. Fixed doubts give each reading a first chance of being the likeliest box on such
an object, at IoU 0.5, and a network corrects that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..candidates import Candidates
from .layout import commonest, group_sums, neighbours, numbered, one_hot
from .looks import NOTHING
from .network import Network, fit_network, logit, sigmoid
from .readings import Sight, class_evidence, log_softmax, reading_inputs, repeat_inputs
from .scene import Scene, scene_of
from .settings import Settings

MATCH = 0.5
READINGS = 3
LEAST_READING = 0.03
LEAST_CHANCE = 0.002
OWN_INPUTS = 40
TRUST = 0.8
CONFUSION_PRIOR = 3
EVIDENCE_PENALTY = 5.0
REPEAT_SLOPE = 10

# The fixed doubts, in log-odds.
CONFIDENCE_SLOPE, SMALLNESS_SLOPE, AGREEMENT_SLOPE, DOUBT = 0.8, 0.3, 0.2, 1.0
USUAL_SURPRISE = 2
TINY, LARGE = 16**2, 96**2


@dataclass(frozen=True)
class Sightings:
    """Some boxes, and what is said and seen of them."""

    candidates: Candidates
    said: np.ndarray
    """The detector's class among the model's, or NOTHING."""
    sights: Sequence[Sight]


@dataclass(frozen=True)
class Truth:
    """For each box of some sightings, the labelled object that it matches."""

    objects: np.ndarray
    """A number for each object, or NOTHING."""
    classes: np.ndarray
    images: np.ndarray


@dataclass(frozen=True)
class Reader:
    confusion: np.ndarray
    """(C + 1) x C: the true class, given the detector's. The last row is for boxes without one."""
    weights: np.ndarray
    """Of the kinds of `class_evidence`."""
    usual: np.ndarray

    def read(self, boxes: Sightings) -> Scene:
        """The likeliest classes of each box, with their chances if it holds an object at all."""
        evidence = class_evidence(boxes.candidates, self.confusion[boxes.said], self.usual, boxes.sights)
        given = np.exp(log_softmax(np.tensordot(self.weights[: len(evidence)], evidence, 1)))
        best = np.argsort(-given, axis=1, kind="stable")[:, :READINGS]
        chances = np.take_along_axis(given, best, 1)
        rows, ranks = np.nonzero((chances >= LEAST_READING) | (np.arange(best.shape[1]) == 0))
        return scene_of(boxes.candidates, rows, best[rows, ranks], chances[rows, ranks])


@dataclass(frozen=True)
class Identity:
    own_classes: np.ndarray
    network: Network

    def scene(self, boxes: Sightings, readings: Scene, reader: Reader) -> Scene:
        chances = sigmoid(self.network(*_inputs(boxes, readings, reader, self.own_classes)))
        rows = readings.rows
        chances /= np.maximum(group_sums(rows, chances), 1)
        # A box keeps its first reading, however faint, so that it has a rank.
        kept = (chances >= LEAST_CHANCE) | (np.diff(rows, prepend=-1) > 0)
        return scene_of(boxes.candidates, rows[kept], readings.objects.classes[kept], chances[kept])


def assumed_scene(candidates: Candidates, said: np.ndarray, named: Sequence[np.ndarray]) -> Scene:
    """Without photos to learn from, each box has the one reading that the detector gave it."""
    rows = np.flatnonzero(said != NOTHING)
    readings = scene_of(candidates, rows, said[rows], np.ones(len(rows)))
    return scene_of(candidates, rows, said[rows], _doubted(candidates, readings, named)[0]) if len(rows) else readings


def matches(boxes: Candidates, true: Candidates) -> np.ndarray:
    """For each box, the index of the true box that it overlaps best, or NOTHING below IoU 0.5."""
    found = np.full(len(boxes), NOTHING)
    for pairs in neighbours(boxes, true, touching=True):
        pairs = pairs.where(pairs.iou >= MATCH)
        best = pairs.where(pairs.iou == pairs.max(pairs.iou)[pairs.own - pairs.rows.start])
        found[best.own] = best.other
    return found


def fit_identity(
    boxes: Sightings, truth: Truth, reader: Reader, settings: Settings, rng: np.random.Generator
) -> Identity:
    readings = reader.read(boxes)
    rows, classes = readings.rows, readings.objects.classes
    own_classes = commonest(classes, OWN_INPUTS)
    inputs, prior = _inputs(boxes, readings, reader, own_classes)
    right = np.flatnonzero(truth.classes[rows] == classes)
    right = right[np.argsort(-prior[right], kind="stable")]
    leads = np.zeros(len(rows), bool)
    leads[right[np.unique(truth.objects[rows[right]], return_index=True)[1]]] = True
    return Identity(own_classes, fit_network(inputs, prior, leads, truth.images[rows], settings, rng))


def _inputs(boxes: Sightings, readings: Scene, reader: Reader, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chances, repeats = _doubted(boxes.candidates, readings, [sight.named for sight in boxes.sights])
    inputs, prior = (
        reading_inputs(boxes.candidates, boxes.said, readings, reader.usual, boxes.sights),
        logit(chances, 1e-5),
    )
    return np.column_stack([inputs, repeats, prior, one_hot(readings.objects.classes, own)]).astype(np.float32), prior


def _doubted(candidates: Candidates, readings: Scene, named: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's chance, less for unsure, small and repeated boxes, and its `repeat_inputs`.

    `named` holds each encoder's N x C logits for the names of the classes.
    """
    rows, objects = readings.rows, readings.objects
    smallness = np.log(LARGE / np.clip(objects.boxes[:, 2:].prod(1), TINY, LARGE))
    logits = CONFIDENCE_SLOPE * logit(candidates.confidence[rows]) - SMALLNESS_SLOPE * smallness - DOUBT
    for each in named:
        agreement = np.maximum(log_softmax(each)[rows, objects.classes], -8) + USUAL_SURPRISE
        logits += AGREEMENT_SLOPE * agreement / len(named)
    right = objects.confidence * sigmoid(logits)
    repeats = repeat_inputs(scene_of(candidates, rows, objects.classes, right))
    return right * sigmoid(REPEAT_SLOPE * (MATCH - repeats[:, 0])), repeats


def assumed_reader(labelled: np.ndarray, usual: np.ndarray) -> Reader:
    """Believes the detector's class, where some labelled box has it. `labelled` counts those."""
    overall = (labelled + 0.01) / (labelled + 0.01).sum()
    confusion = TRUST * np.eye(len(labelled) + 1, len(labelled)) * (labelled > 0) + (1 - TRUST) * overall
    return Reader((confusion / confusion.sum(1, keepdims=True)).astype(np.float32), np.array([1, 0, 0.5], "f4"), usual)


def fit_reader(boxes: Sightings, truth: Truth, assumed: Reader) -> Reader:
    """A multinomial logit, with one weight for each kind of evidence."""
    from scipy.optimize import minimize

    usual, real = assumed.usual, np.flatnonzero(truth.classes != NOTHING)
    said, classes, own = boxes.said[real], truth.classes[real], np.arange(len(real))
    tallies = CONFUSION_PRIOR * assumed.confusion
    np.add.at(tallies, (said, classes), 1)
    confusion = tallies / tallies.sum(1, keepdims=True)
    evidence = class_evidence(boxes.candidates, confusion[boxes.said], usual, boxes.sights)[:, real]
    # The boxes of an object must not vouch for themselves.
    repeats = group_sums(numbered(truth.objects[real], said + 1), np.ones(len(real)))
    others = np.log(np.maximum(tallies[said, classes] - repeats, 1e-4) / tallies[said].sum(1))
    evidence[0, own, classes], evidence[1, own, classes] = others, others * boxes.candidates.confidence[real] ** 2
    start = np.array([*assumed.weights, *[0.3, 0.3] * len(boxes.sights)])
    observed = evidence[:, own, classes].sum(1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(weights.astype(np.float32), evidence, 1))
        value = -logs[own, classes].sum(dtype=float) + EVIDENCE_PENALTY * ((weights - start) ** 2).sum() / 2
        return value, np.tensordot(evidence, np.exp(logs), 2) - observed + EVIDENCE_PENALTY * (weights - start)

    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
    return Reader(confusion, weights.astype(np.float32), usual)

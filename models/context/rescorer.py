"""Which objects a detector's boxes really show. It is learned from photos with labels, for all tasks at once.

A box has up to three class hypotheses. A fixed prior gives each the probability that it is the best box on such an
object, at IoU 0.5, and a network rescores it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..candidates import Candidates
from ..numerics import log_softmax, logit, sigmoid
from ..overlaps import neighbours
from .hypotheses import Logits, class_evidence, hypothesis_inputs, repeat_inputs
from .layout import commonest, group_sums, numbered, one_hot
from .network import Network, fit_network
from .prototypes import NOTHING
from .scene import Scene, scene_of
from .settings import Settings

MATCH = 0.5
HYPOTHESES = 3
LEAST_HYPOTHESIS = 0.03
LEAST_PROBABILITY = 0.002
OWN_INPUTS = 40
TRUST = 0.8
CONFUSION_PRIOR = 3
EVIDENCE_PENALTY = 5.0
REPEAT_SLOPE = 10

# The prior logit.
CONFIDENCE_SLOPE, SMALLNESS_SLOPE, AGREEMENT_SLOPE, PRIOR_OFFSET = 0.8, 0.3, 0.2, 1.0
USUAL_SURPRISE = 2
TINY, LARGE = 16**2, 96**2


@dataclass(frozen=True)
class Detections:
    """Some boxes, with the predicted class and each encoder's logits."""

    candidates: Candidates
    predicted: np.ndarray
    """The detector's class among the model's, or NOTHING."""
    by_encoder: Sequence[Logits]


@dataclass(frozen=True)
class GroundTruth:
    """For each box of some detections, the labelled object that it matches."""

    objects: np.ndarray
    """A number for each object, or NOTHING."""
    classes: np.ndarray
    images: np.ndarray


@dataclass(frozen=True)
class Calibrator:
    confusion: np.ndarray
    """(C + 1) x C: the true class, given the detector's. The last row is for boxes without one."""
    weights: np.ndarray
    """Of the kinds of `class_evidence`."""
    usual: np.ndarray

    def hypotheses(self, boxes: Detections) -> Scene:
        """The likeliest classes of each box, with their probabilities if it holds an object at all."""
        evidence = class_evidence(boxes.candidates, self.confusion[boxes.predicted], self.usual, boxes.by_encoder)
        given = np.exp(log_softmax(np.tensordot(self.weights[: len(evidence)], evidence, 1)))
        best = np.argsort(-given, axis=1, kind="stable")[:, :HYPOTHESES]
        probabilities = np.take_along_axis(given, best, 1)
        rows, ranks = np.nonzero((probabilities >= LEAST_HYPOTHESIS) | (np.arange(best.shape[1]) == 0))
        return scene_of(boxes.candidates, rows, best[rows, ranks], probabilities[rows, ranks])


@dataclass(frozen=True)
class Rescorer:
    own_classes: np.ndarray
    network: Network

    def scene(self, boxes: Detections, hypotheses: Scene, calibrator: Calibrator) -> Scene:
        probabilities = sigmoid(self.network(*_inputs(boxes, hypotheses, calibrator, self.own_classes)))
        rows = hypotheses.rows
        probabilities /= np.maximum(group_sums(rows, probabilities), 1)
        # A box keeps its first hypothesis, however faint, so that it has a rank.
        kept = (probabilities >= LEAST_PROBABILITY) | (np.diff(rows, prepend=-1) > 0)
        return scene_of(boxes.candidates, rows[kept], hypotheses.objects.classes[kept], probabilities[kept])


def assumed_scene(
    candidates: Candidates, predicted: np.ndarray, named: Sequence[np.ndarray], right: np.ndarray | None = None
) -> Scene:
    """Without photos to learn from, each box has the one hypothesis that the detector gave it.

    `right` is each box's probability of fitting an object of that class, where a fitted one is at hand.
    """
    rows = np.flatnonzero(predicted != NOTHING)
    hypotheses = scene_of(candidates, rows, predicted[rows], np.ones(len(rows)))
    if not len(rows):
        return hypotheses
    once = _prior(candidates, hypotheses, named) if right is None else _once(candidates, hypotheses, right[rows])
    return scene_of(candidates, rows, predicted[rows], once[0])


def matches(boxes: Candidates, true: Candidates) -> np.ndarray:
    """For each box, the index of the true box that it overlaps best, or NOTHING below IoU 0.5."""
    found = np.full(len(boxes), NOTHING)
    for pairs in neighbours(boxes, true, touching=True):
        pairs = pairs.where(pairs.iou >= MATCH)
        best = pairs.where(pairs.iou == pairs.max(pairs.iou)[pairs.own - pairs.rows.start])
        found[best.own] = best.other
    return found


def fit_rescorer(
    boxes: Detections, truth: GroundTruth, calibrator: Calibrator, settings: Settings, rng: np.random.Generator
) -> Rescorer:
    hypotheses = calibrator.hypotheses(boxes)
    rows, classes = hypotheses.rows, hypotheses.objects.classes
    own_classes = commonest(classes, OWN_INPUTS)
    inputs, prior = _inputs(boxes, hypotheses, calibrator, own_classes)
    right = np.flatnonzero(truth.classes[rows] == classes)
    right = right[np.argsort(-prior[right], kind="stable")]
    leads = np.zeros(len(rows), bool)
    leads[right[np.unique(truth.objects[rows[right]], return_index=True)[1]]] = True
    return Rescorer(own_classes, fit_network(inputs, prior, leads, truth.images[rows], settings, rng))


def _inputs(
    boxes: Detections, hypotheses: Scene, calibrator: Calibrator, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    probabilities, repeats = _prior(boxes.candidates, hypotheses, [encoded.named for encoded in boxes.by_encoder])
    inputs, prior = (
        hypothesis_inputs(boxes.candidates, boxes.predicted, hypotheses, calibrator.usual, boxes.by_encoder),
        logit(probabilities, 1e-5),
    )
    return np.column_stack([inputs, repeats, prior, one_hot(hypotheses.objects.classes, own)]).astype(np.float32), prior


def _prior(candidates: Candidates, hypotheses: Scene, named: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each hypothesis's probability, less for unsure, small and repeated boxes, and its `repeat_inputs`.

    `named` holds each encoder's N x C logits for the names of the classes.
    """
    rows, objects = hypotheses.rows, hypotheses.objects
    smallness = np.log(LARGE / np.clip(objects.boxes[:, 2:].prod(1), TINY, LARGE))
    logits = CONFIDENCE_SLOPE * logit(candidates.confidence[rows]) - SMALLNESS_SLOPE * smallness - PRIOR_OFFSET
    for each in named:
        agreement = np.maximum(log_softmax(each)[rows, objects.classes], -8) + USUAL_SURPRISE
        logits += AGREEMENT_SLOPE * agreement / len(named)
    return _once(candidates, hypotheses, objects.confidence * sigmoid(logits))


def _once(candidates: Candidates, hypotheses: Scene, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities `right` once second boxes on an object have fallen, and the `repeat_inputs`."""
    repeats = repeat_inputs(scene_of(candidates, hypotheses.rows, hypotheses.objects.classes, right))
    return right * sigmoid(REPEAT_SLOPE * (MATCH - repeats[:, 0])), repeats


def assumed_calibrator(labelled: np.ndarray, usual: np.ndarray) -> Calibrator:
    """Believes the detector's class, where some labelled box has it. `labelled` counts those."""
    overall = (labelled + 0.01) / (labelled + 0.01).sum()
    confusion = TRUST * np.eye(len(labelled) + 1, len(labelled)) * (labelled > 0) + (1 - TRUST) * overall
    return Calibrator(
        (confusion / confusion.sum(1, keepdims=True)).astype(np.float32), np.array([1, 0, 0.5], "f4"), usual
    )


def fit_calibrator(boxes: Detections, truth: GroundTruth, assumed: Calibrator) -> Calibrator:
    """A multinomial logit, with one weight for each kind of evidence."""
    from scipy.optimize import minimize

    usual, real = assumed.usual, np.flatnonzero(truth.classes != NOTHING)
    predicted, classes, own = boxes.predicted[real], truth.classes[real], np.arange(len(real))
    tallies = CONFUSION_PRIOR * assumed.confusion
    np.add.at(tallies, (predicted, classes), 1)
    confusion = tallies / tallies.sum(1, keepdims=True)
    evidence = class_evidence(boxes.candidates, confusion[boxes.predicted], usual, boxes.by_encoder)[:, real]
    # Leave-one-out: an object's own boxes do not count in its row of the confusion matrix.
    repeats = group_sums(numbered(truth.objects[real], predicted + 1), np.ones(len(real)))
    others = np.log(np.maximum(tallies[predicted, classes] - repeats, 1e-4) / tallies[predicted].sum(1))
    evidence[0, own, classes], evidence[1, own, classes] = others, others * boxes.candidates.confidence[real] ** 2
    start = np.array([*assumed.weights, *[0.3, 0.3] * len(boxes.by_encoder)])
    observed = evidence[:, own, classes].sum(1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(weights.astype(np.float32), evidence, 1))
        value = -logs[own, classes].sum(dtype=float) + EVIDENCE_PENALTY * ((weights - start) ** 2).sum() / 2
        return value, np.tensordot(evidence, np.exp(logs), 2) - observed + EVIDENCE_PENALTY * (weights - start)

    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
    return Calibrator(confusion, weights.astype(np.float32), usual)

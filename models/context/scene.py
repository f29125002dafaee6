"""The objects that a photo is believed to hold, and what surrounds each."""

from dataclasses import dataclass

import numpy as np

from ..candidates import Candidates
from ..overlaps import Pairs, neighbours
from .layout import SHAPE, group_sums, shapes

AREA, ASPECT, OFF_CENTRE, BOTTOM = map(SHAPE.index, ("area", "aspect", "off centre", "bottom"))


@dataclass(frozen=True)
class Scene:
    """A box may stand here several times, as objects of different classes."""

    objects: Candidates
    """Classes are the model's. `confidence` is the probability that this box is the one box of such an object."""
    rows: np.ndarray
    """Each object's index among the candidates."""


def scene_of(candidates: Candidates, rows: np.ndarray, classes: np.ndarray, probabilities: np.ndarray) -> Scene:
    """`rows` ascends."""
    counts = np.bincount(candidates.photo[rows], minlength=len(candidates.counts))
    objects = Candidates(
        counts, candidates.sizes, candidates.boxes[rows], classes, (), probabilities.astype(np.float32)
    )
    return Scene(objects, rows)


def unusual(shape: np.ndarray, classes: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """N x 2: how far area and aspect are from the class's own, in standard deviations."""
    return (shape[:, [AREA, ASPECT]] - usual[classes, 0]) / usual[classes, 1]


def usual_shapes(shape: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """C x 2 x 2: each class's mean and spread of area and aspect, drawn towards those of all boxes."""
    values, seen = shape[:, [AREA, ASPECT]].T, np.bincount(classes, minlength=count)

    def average(column: np.ndarray) -> np.ndarray:
        return (np.bincount(classes, column, count) + 3 * column.mean()) / (seen + 3)

    mean = np.column_stack([average(column) for column in values])
    square = np.column_stack([average(column**2) for column in values])
    return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0.05))], 1).astype(np.float32)


def surroundings(scene: Scene, usual: np.ndarray, common: np.ndarray) -> np.ndarray:
    """One row an object: its shape, and its neighbours weighted by their probabilities.

    Neighbours of the `common` classes, which is where people come in, count on their own too.
    """
    objects, shape = scene.objects, shapes(scene.objects)
    around = [_around(scene, shape, common, pairs) for pairs in neighbours(objects, objects)]
    return np.column_stack([shape, unusual(shape, objects.classes, usual), np.concatenate(around)]).astype(np.float32)


def _around(scene: Scene, shape: np.ndarray, common: np.ndarray, pairs: Pairs) -> np.ndarray:
    classes, probability = scene.objects.classes, scene.objects.confidence
    apart, alike = scene.rows[pairs.own] != scene.rows[pairs.other], classes[pairs.own] == classes[pairs.other]
    peers, touching = pairs.where(apart & alike), pairs.where(apart & ~alike & (pairs.iou > 0))
    larger = apart & (shape[:, AREA][pairs.other] > shape[:, AREA][pairs.own])

    def elsewhere(values: np.ndarray) -> np.ndarray:
        """The sum over the photo's other boxes."""
        return (group_sums(scene.objects.photo, values) - group_sums(scene.rows, values))[pairs.rows]

    weight, step = probability[peers.other], shape.take(peers.other, 0) - shape.take(peers.own, 0)
    size = np.exp(np.clip(step[:, AREA], -5, 5))
    count = peers.sum(weight)
    columns = [
        np.log1p(count),
        np.log1p(peers.sum(weight * size)),
        np.log1p(peers.max(weight * size)),
        np.exp(peers.sum(np.log1p(-np.minimum(weight, 0.999)))),
        np.exp(peers.sum(np.log1p(-np.minimum(weight, 0.999)) * (size > 1))),
        np.log1p(peers.sum(weight * (size > 1))),
        np.log1p(peers.sum(weight * (step[:, BOTTOM] > 0))),
        np.log1p(peers.sum(weight * (step[:, OFF_CENTRE] < 0))),
        np.log1p(peers.sum(weight * np.exp(-(step[:, AREA] ** 2) - 4 * step[:, ASPECT] ** 2))),
        *(peers.sum(weight * step[:, column]) / (count + 0.5) for column in (AREA, ASPECT, BOTTOM, OFF_CENTRE)),
        peers.max(weight * peers.inside),
        peers.max(weight * peers.holds),
        np.log1p(elsewhere(probability)),
        np.log1p(pairs.sum(probability[pairs.other] * larger)),
    ]
    weight = probability[touching.other]
    columns += [touching.max(weight * touching.inside), np.log1p(touching.sum(weight * touching.holds))]
    for kind in common:
        of_kind = weight * (classes[touching.other] == kind)
        columns += [touching.max(of_kind * share) for share in (touching.inside, touching.holds, touching.iou)]
        columns.append(np.log1p(elsewhere(probability * (classes == kind))))
    return np.column_stack(columns)

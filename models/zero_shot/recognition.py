"""What each box is, among the bank's objects. This does not depend on the request.

A box has two kinds of hypothesis, which check each other: the detector's class, and the objects that the encoders
find likeliest. Their probabilities need not add up to 1, since a mug is a cup too.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...features.encoders import Encoder
from ...features.language.bank import bank, fitted
from ...features.language.bank.names import family, index_of
from ...features.language.bank.vectors import name_vectors
from ..candidates import Candidates
from ..numerics import logit
from ..overlaps import overlaps
from .coefficients import FITTED, Features, logistic
from .evidence import ROLES, Evidence
from .vocabulary import object_vectors, prior_logits

KEPT = 12
ROWS_AT_ONCE = 2048
OUTSIDE = -1
"""Stands for an object that the bank lacks."""
FAMILIAR = 2
"""The middle level of `BankObject.common`."""
FAINTEST = 1e-4


@dataclass(frozen=True)
class Hypotheses:
    """N boxes x K objects, as the encoders see them."""

    objects: np.ndarray
    """Places in the bank."""
    shares: np.ndarray
    """The softmax over all the bank's objects."""
    logits: np.ndarray
    """N x K x len(ROLES): each role's own, or 0."""


@dataclass(frozen=True)
class Recognition:
    objects: np.ndarray
    """N x KEPT places in the bank, the likeliest first."""
    probabilities: np.ndarray
    """N x KEPT: that the box fits such an object, at IoU 0.5."""
    class_probability: np.ndarray
    """N: the same for the box's own class, or 0 without one."""
    shares: np.ndarray
    logits: np.ndarray
    log_total: np.ndarray
    """With `objects`, these three are the result of `hypotheses`."""

    @staticmethod
    def joined(parts: Sequence["Recognition"]) -> "Recognition":
        return Recognition(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: np.ndarray) -> "Recognition":
        return Recognition(*(column.take(rows, 0) for column in vars(self).values()))


def recognise(encoders: Sequence[Encoder], boxes: Candidates) -> Recognition:
    has_class = boxes.classed
    if not (encoders and boxes.embeddings and len(boxes)):
        nothing = np.zeros((len(boxes), KEPT), np.float32)
        unseen = nothing, np.zeros((*nothing.shape, len(ROLES)), np.float32), nothing[:, 0]
        return Recognition(nothing.astype(np.int16), nothing, boxes.confidence * has_class, *unseen)
    seen, log_total = hypotheses(encoders, boxes)
    of_class = boxes.confidence
    if boxes.detected and boxes.known_classes:
        # The coefficients are DETR's. Another detector is taken at its word.
        of_class = logistic(stage_of("class", encoders), class_features(boxes, seen))
    probabilities, of_class = _probabilities(encoders, boxes, seen, seen), np.asarray(of_class * has_class, np.float32)
    return Recognition(seen.objects, probabilities, of_class, seen.shares, seen.logits, log_total)


def outside_probabilities(encoders: Sequence[Encoder], boxes: Candidates, names: Sequence[str]) -> np.ndarray:
    """N x len(names), for objects that the bank lacks. Each competes with the bank's as a familiar one would."""
    seen, log_total = hypotheses(encoders, boxes)
    evidence = Evidence(encoders, boxes.embeddings, [name_vectors(encoder, names) for encoder in encoders])
    joint, columns = (
        evidence.joint(np.full(len(names), FAMILIAR * FITTED["kinds"]["common"])),
        np.broadcast_to(np.arange(len(names)), evidence.shape),
    )
    shares = np.exp(joint - np.logaddexp(log_total, np.logaddexp.reduce(joint, axis=1))[:, None])
    logits = np.stack([evidence.logits(role, columns) for role in ROLES], -1)
    return _probabilities(encoders, boxes, Hypotheses(np.full(joint.shape, OUTSIDE), shares, logits), seen)


def hypotheses(
    encoders: Sequence[Encoder], boxes: Candidates, known: Recognition | None = None
) -> tuple[Hypotheses, np.ndarray]:
    """Each box's likeliest objects, and the log of its softmax's denominator. What is `known` serves from then on."""

    def block(start: int) -> tuple[np.ndarray, ...]:
        rows = {encoder.id: boxes.embeddings[encoder.id][start : start + ROWS_AT_ONCE] for encoder in encoders}
        evidence = Evidence(encoders, rows, [object_vectors(encoder) for encoder in encoders])
        joint = evidence.joint(prior_logits())
        objects = np.argpartition(joint, -KEPT, axis=1)[:, -KEPT:]
        objects = np.take_along_axis(objects, np.argsort(-np.take_along_axis(joint, objects, 1), axis=1), 1)
        top = np.take_along_axis(joint, objects, 1)
        log_total = top[:, 0] + np.log(np.exp(joint - top[:, :1]).sum(1))
        logits = np.stack([evidence.logits(role, objects) for role in ROLES], -1)
        return objects.astype(np.int16), np.exp(top - log_total[:, None]), logits, log_total

    def compute() -> tuple[Hypotheses, np.ndarray]:
        if known:
            return Hypotheses(known.objects, known.shares, known.logits), known.log_total
        *seen, log_total = map(np.concatenate, zip(*map(block, range(0, len(boxes), ROWS_AT_ONCE)), strict=True))
        return Hypotheses(*seen), log_total

    return boxes.shared(("hypotheses", *(encoder.id for encoder in encoders)), compute)


def object_features(boxes: Candidates, asked: Hypotheses, likeliest: Hypotheses) -> Features:
    """For the probability that a box fits an object at all, if that object is the one that it shows."""
    has_class, in_bank = boxes.classed[:, None], asked.objects != OUTSIDE
    confidence, agrees = boxes.confidence[:, None], _agrees(boxes, asked.objects)
    own = np.array([OUTSIDE if (place := index_of(name)) is None else place for name in boxes.class_names])
    alike = (fitted("profiles")[own] @ fitted("profiles").T * (own != OUTSIDE)[:, None])[
        boxes.classes[:, None], asked.objects
    ]
    objectness = likeliest.logits[..., 0].max(1)
    return {
        **_sizes(boxes),
        "fills the photo": area_shares(boxes)[:, None] > FITTED["filling"]["share of the photo"],
        "log share": np.log(asked.shares + FAINTEST),
        **{f"{role} logit": asked.logits[..., number] for number, role in enumerate(ROLES)},
        **{f"{role} saw it": likeliest.logits[:, :1, number] != 0 for number, role in enumerate(ROLES)},
        "objectness": objectness[:, None],
        "photo's best objectness": boxes.photo_max(objectness)[:, None],
        "log confidence without class": np.log(confidence + FAINTEST) * ~has_class,
        "has class": has_class,
        "class confidence": has_class * confidence**2,
        "class agrees": agrees,
        "confident class agrees": agrees * confidence**2,
        "confident class is alike": alike * in_bank * confidence**2,
        "detector knows it and did not say so": covered(boxes.known_classes)[asked.objects] & in_bank & ~agrees,
    }


def class_features(boxes: Candidates, seen: Hypotheses) -> Features:
    """For the probability that a detected box fits an object of its class."""
    agrees, confidence = _agrees(boxes, seen.objects), boxes.confidence
    pairs, unknown = overlaps(boxes), seen.shares * ~covered(boxes.known_classes)[seen.objects]
    surer = (confidence[pairs.other] > confidence[pairs.own]) & (boxes.classes[pairs.own] == boxes.classes[pairs.other])
    return {
        **{name: column[:, 0] for name, column in _sizes(boxes).items()},
        "confidence logit": logit(confidence),
        "log share": np.log((seen.shares * agrees).sum(1) + 10 * FAINTEST),
        "regions logit": np.where(agrees, seen.logits[..., 0], seen.logits[..., 0].min(1, keepdims=True)).max(1),
        "sure of an object that it does not know": unknown.max(1) * (seen.logits[:, 0, -1] != 0),
        "overlaps a surer box of its class": pairs.max(np.maximum(pairs.inside, pairs.holds) * surer),
    }


def stage_of(what: str, encoders: Sequence[Encoder]) -> str:
    """Regions tell an object from a part or a patch of background, so there are coefficients with them and without."""
    return f"{what} {'without' if all(encoder.crops for encoder in encoders) else 'with'} regions"


def area_shares(boxes: Candidates) -> np.ndarray:
    """N: the share of its photo that each box covers. A photo of unknown size counts as large as its largest box."""
    areas, photos = np.maximum(boxes.boxes[:, 2] * boxes.boxes[:, 3], 1), boxes.sizes.prod(1)[boxes.photo]
    return np.asarray(areas / np.where(np.isnan(photos), boxes.photo_max(areas), photos), np.float32)


def _probabilities(
    encoders: Sequence[Encoder], boxes: Candidates, asked: Hypotheses, likeliest: Hypotheses
) -> np.ndarray:
    if not boxes.detected:
        # A labelled box is an object. Where it has a class, only a kind of that class is left to tell.
        return asked.shares * (_agrees(boxes, asked.objects) | ~boxes.classed[:, None])
    return np.asarray(
        asked.shares * logistic(stage_of("object", encoders), object_features(boxes, asked, likeliest)), np.float32
    )


def _sizes(boxes: Candidates) -> dict[str, np.ndarray]:
    log_share = np.log(area_shares(boxes))[:, None]
    return {"log area": log_share, "log area squared": log_share**2}


def _agrees(boxes: Candidates, objects: np.ndarray) -> np.ndarray:
    """N x K flags: the object is the box's class, or a kind of it."""
    families = np.stack([covered((name,)) for name in boxes.class_names])
    return families[boxes.classes[:, None], objects] & (objects != OUTSIDE)


@functools.lru_cache(4096)
def covered(classes: tuple[str, ...]) -> np.ndarray:
    """A flag for each object of the bank: it is one of the classes, or a kind of one."""
    flags = np.zeros(len(bank()), bool)
    for place in map(index_of, classes):
        if place is not None:
            flags[family(bank()[place].name)] = True
    return flags

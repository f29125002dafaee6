"""Finds the object that some photos were taken to show, or says why it cannot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ...domain.errors import AffordexError
from ...features.encoders import Encoder, with_text
from ...features.encoders.dinov2 import Dinov2
from ...features.language.bank import bank
from ...features.language.bank.names import family
from ...features.language.bank.vectors import bank_vectors
from ..candidates import Candidates
from ..numerics import log_softmax, sigmoid
from ..zero_shot.evidence import Evidence
from ..zero_shot.recognition import hypotheses
from .naming import bank_object

SURROUNDINGS = ("body part", "person", "table", "countertop", "floor", "wall")
CONTENDERS = 8
FAINT = 0.04
"""Below this salience a box is not an object worth enrolling."""
SMALL = 0.12
"""A box whose longer side is less than this share of the photo's loses salience."""
OFF_CENTRE = 1.5
ALIKE = 16.0
"""What a unit of cosine between two photos' boxes is worth, in log salience."""
SAME_OBJECT, SAME_KIND = 0.55, 0.65
"""The least resemblance of one photo's box to the others', with DINOv2 and without."""
STILL = 1.0
"""What an object loses for lying in the same place in every photo, as fixtures do."""
TEMPERATURE = 1.5
NAMED = 0.3
CLEAR_LEAD = 1.2
WHOLE = 0.2
"""A box around a part of a tool yields to a box around all of it that has this share of its salience."""
ADVICE = "Show the tool alone, or say where it is with --box X,Y,W,H."


@dataclass(frozen=True)
class Contenders:
    """The distinct objects of one photo."""

    rows: np.ndarray
    boxes: np.ndarray
    salience: np.ndarray
    """Logs."""
    vectors: np.ndarray
    """What each is taken for, which changes little when a tool is turned, and its DINOv2 vector if there is one."""


def subject_boxes(
    photos: Sequence[Candidates], names: Sequence[str], tool: str, encoders: Sequence[Encoder]
) -> list[int]:
    """The index of the tool's box in each photo. It depends on no model, and not on the order of the photos."""
    for photo, name in zip(photos, names, strict=True):
        if not len(photo):
            raise _nothing_in(name)
    found = [_contenders(photo, bank_object(tool), with_text(encoders)) for photo in photos]
    for contenders, name in zip(found, names, strict=True):
        if not len(contenders.rows):
            raise _nothing_in(name)
    # Each object of each photo proposes itself, with whatever is most like it in the others.
    anchors = np.vstack([contenders.vectors for contenders in found])
    picks = np.stack([(ALIKE * anchors @ each.vectors.T + each.salience).argmax(1) for each in found], axis=1)
    tracks = np.unique(picks, axis=0)
    worth, ties = zip(*(_judge(found, track) for track in tracks), strict=True)
    best = int(np.argmax(worth))
    if ties[best].min() < (SAME_OBJECT if Dinov2.id in photos[0].embeddings else SAME_KIND):
        odd = names[ties[best].argmin()]
        raise AffordexError(f"Nothing was enrolled: {odd} does not seem to show the same object as the rest. {ADVICE}")
    chosen = np.stack([each.vectors[pick] for each, pick in zip(found, tracks[best], strict=True)])
    for number, (each, pick) in enumerate(zip(found, tracks[best], strict=True)):
        # A rival is either another thing that the photos have in common, or as good a match in this photo.
        rivals = [
            track[number]
            for track, value in zip(tracks, worth, strict=True)
            if (track != tracks[best]).all() and value > worth[best] - CLEAR_LEAD
        ]
        if len(found) > 1:
            match = ALIKE * each.vectors @ np.delete(chosen, number, axis=0).mean(0) + each.salience
            rivals += [other for other in np.flatnonzero(match > match[pick] - CLEAR_LEAD) if other != pick]
        if rivals:
            raise AffordexError(
                f"Nothing was enrolled: more than one object in {names[number]} could be the tool, such as those at "
                f"{_place(each.boxes[pick])} and {_place(each.boxes[rivals[0]])}. {ADVICE}"
            )
    return [int(each.rows[pick]) for each, pick in zip(found, tracks[best], strict=True)]


def _contenders(photo: Candidates, kind: int | None, encoders: Sequence[Encoder]) -> Contenders:
    """`kind` is the bank's object that the tool's name says it is."""
    seen, boxes, size = hypotheses(encoders, photo)[0], photo.boxes, photo.sizes[0]
    around = np.concatenate([family(name) for name in SURROUNDINGS if kind not in family(name)])
    is_around = (seen.shares * np.isin(seen.objects, around)).max(1) >= 0.8 * seen.shares.max(1)
    # One detector's confidence does not compare with another's, so the regions speak for a box with a class.
    objectness = sigmoid(seen.logits[..., 0].max(1)) if seen.logits[..., 0].any() else photo.confidence
    confidence = np.where(photo.classed, objectness, photo.confidence)
    off_centre = np.square((boxes[:, :2] + boxes[:, 2:] / 2) / size * 2 - 1).sum(1)
    salience = confidence * np.minimum((boxes[:, 2:] / size).max(1) / SMALL, 1) ** 2 * np.exp(-OFF_CENTRE * off_centre)
    inside, area = iou(boxes[:, None], boxes[None], crowd=True) > 0.8, boxes[:, 2:].prod(1)
    salience = salience * ~is_around * (area < 0.9 * size.prod())
    # A box that holds the hand as well as the tool is not the tool's.
    sure = np.maximum(confidence, objectness)
    holds_hand = (inside & (area[:, None] > 0.25 * area))[is_around & (sure > FAINT)].any(0)
    salience = np.where(holds_hand, WHOLE**2 * salience, salience)
    rows: list[int] = []
    for row in np.argsort(-salience, kind="stable")[: (salience >= FAINT).sum()]:
        wholes = inside[row] & (area > 1.8 * area[row]) & (salience >= WHOLE * salience[row])
        # A box around two objects is no whole.
        apart = (iou(boxes, boxes[row], crowd=True) < 0.5) & ~inside[row]
        wholes &= (inside[apart] * salience[apart, None]).max(0, initial=0) < 0.8 * salience
        if wholes.any():
            whole = np.argmax(salience * wholes)
            salience[whole], row = max(salience[whole], salience[row]), whole
        same = inside[row, rows] | inside[rows, row] | (iou(boxes[row], boxes[rows]) > 0.6)
        if len(rows) < CONTENDERS and not same.any():
            rows.append(int(row))
    log_salience = np.log(salience[rows])
    # A flatter softmax than recognition's, which would change too much from one view of an object to the next.
    evidence = Evidence(encoders, photo.embeddings, [bank_vectors(encoder) for encoder in encoders])
    vectors = np.exp(log_softmax(evidence.joint(np.zeros(len(bank())))[rows] / TEMPERATURE) / 2)
    if kind is not None:
        named = np.square(vectors[:, family(bank()[kind].name)]).sum(1)
        log_salience += NAMED * np.log(named).clip(-6, 0)
    if Dinov2.id in photo.embeddings:
        vectors = np.hstack([vectors, photo.embeddings[Dinov2.id].vectors[rows]]) / np.sqrt(2)
    return Contenders(np.array(rows), boxes[rows], log_salience, vectors)


def _judge(found: Sequence[Contenders], track: np.ndarray) -> tuple[float, np.ndarray]:
    """What one box from each photo is worth as the tool, and how well each is tied to the others."""
    boxes, salience, vectors = (
        np.stack([getattr(each, column)[pick] for each, pick in zip(found, track, strict=True)])
        for column in ("boxes", "salience", "vectors")
    )
    if len(track) == 1:
        return float(salience[0]), np.ones(1)
    others = ~np.eye(len(track), dtype=bool)
    alike = (vectors @ vectors.T)[others].reshape(len(track), -1)
    still = (iou(boxes[:, None], boxes[None])[others] > 0.7).mean()
    return float(salience.mean() + ALIKE * alike.mean() - STILL * still), alike.mean(1)


def _nothing_in(name: str) -> AffordexError:
    return AffordexError(f"Nothing was enrolled: no object stands out in {name}, besides hands and tables. {ADVICE}")


def _place(box: np.ndarray) -> str:
    return ",".join(f"{value:.0f}" for value in box)

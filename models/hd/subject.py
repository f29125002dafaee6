"""Finds the object that some photos were taken to show, or says why it cannot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ...domain.errors import AffordexError
from ...features.bank.names import exactly_named
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..recognition import evidence, name_vectors, recognise
from .exemplars import CENTRING, joined
from .naming import bank_objects

SURROUNDINGS = ("hand", "person", "child", "table", "coffee table", "workbench", "countertop")
CONTENDERS = 8
FAINT = 0.04
"""Below this merit a box is not an object worth enrolling."""
SMALL = 0.12
"""A box whose longer side is less than this share of the photo's loses merit."""
OFF_CENTRE = 1.5
ALIKE = 8.0
"""What a unit of cosine between two photos' boxes is worth, in log merit."""
SAME_OBJECT = 0.7
STILL = 1.0
"""What an object loses for lying in the same place in every photo, as fixtures do."""
NAMED = 0.5
CLEAR_LEAD = 0.5
ADVICE = "Show the tool alone, or say where it is with --box X,Y,W,H."


@dataclass(frozen=True)
class Contenders:
    """The distinct objects of one photo."""

    rows: np.ndarray
    boxes: np.ndarray
    merit: np.ndarray
    """Logs."""
    vectors: np.ndarray


def subject_boxes(
    photos: Sequence[Candidates], names: Sequence[str], tool: str, encoders: Sequence[Encoder]
) -> list[int]:
    """The index of the tool's box in each photo. It depends on no model, and not on the order of the photos."""
    for photo, name in zip(photos, names, strict=True):
        if not len(photo):
            raise _nothing_in(name)
    means = [np.vstack([photo.embeddings[encoder.id].vectors for photo in photos]).mean(0) for encoder in encoders]
    centres = np.hstack([CENTRING * encoder.crops * mean for encoder, mean in zip(encoders, means, strict=True)])
    name = [name_vectors(encoder, [tool]) for encoder in encoders] if bank_objects(tool) else None
    found = [_contenders(photo, tool, name, encoders, centres) for photo in photos]
    for contenders, name in zip(found, names, strict=True):
        if not len(contenders.rows):
            raise _nothing_in(name)
    # Each object of each photo proposes itself, with whatever is most like it in the others.
    anchors = np.vstack([contenders.vectors for contenders in found])
    picks = np.stack([(ALIKE * anchors @ each.vectors.T + each.merit).argmax(1) for each in found], axis=1)
    tracks = np.unique(picks, axis=0)
    worth, ties = zip(*(_judge(found, track) for track in tracks), strict=True)
    best = int(np.argmax(worth))
    if ties[best].min() < SAME_OBJECT:
        odd = names[ties[best].argmin()]
        raise AffordexError(f"Nothing was enrolled: {odd} does not seem to show the same object as the rest. {ADVICE}")
    for track, value in zip(tracks, worth, strict=True):
        if (track != tracks[best]).mean() > 0.5 and value > worth[best] - CLEAR_LEAD:
            first = int((track != tracks[best]).argmax())
            places = (_place(found[first].boxes[pick]) for pick in (tracks[best][first], track[first]))
            raise AffordexError(
                f"Nothing was enrolled: more than one object could be the tool, such as {' and '.join(places)} "
                f"in {names[first]}. {ADVICE}"
            )
    return [int(each.rows[pick]) for each, pick in zip(found, tracks[best], strict=True)]


def _contenders(
    photo: Candidates, tool: str, name: Sequence[np.ndarray] | None, encoders: Sequence[Encoder], centres: np.ndarray
) -> Contenders:
    known, boxes, size = recognise(encoders, photo.embeddings), photo.boxes, photo.sizes[0]
    around = [index for index in map(exactly_named, SURROUNDINGS) if index not in bank_objects(tool)]
    is_around = (known.chances * np.isin(known.objects, around)).sum(1)
    off_centre = np.square((boxes[:, :2] + boxes[:, 2:] / 2) / size * 2 - 1).sum(1)
    merit = (
        photo.confidence * np.minimum((boxes[:, 2:] / size).max(1) / SMALL, 1) ** 2 * np.exp(-OFF_CENTRE * off_centre)
    )
    merit = merit * (is_around < 0.3) * (boxes[:, 2:].prod(1) < 0.9 * size.prod())
    rows: list[int] = []
    for row in np.argsort(-merit, kind="stable")[: (merit >= FAINT).sum()]:
        # A handle, or a box around the tool and its shadow, is the same object again.
        same = (iou(boxes[row], boxes[rows], crowd=True) > 0.8) | (iou(boxes[rows], boxes[row], crowd=True) > 0.8)
        if len(rows) < CONTENDERS and not (same | (iou(boxes[row], boxes[rows]) > 0.6)).any():
            rows.append(int(row))
    log_merit = np.log(merit[rows])
    if name:
        among = evidence(encoders, photo.embeddings, name)[0][rows, 0] - known.log_total[rows]
        log_merit = log_merit + NAMED * np.clip(among, -6, 0)
    vectors = joined(encoders, [photo.embeddings[encoder.id].vectors[rows] for encoder in encoders], centres)
    return Contenders(np.array(rows), boxes[rows], log_merit, vectors)


def _judge(found: Sequence[Contenders], track: np.ndarray) -> tuple[float, np.ndarray]:
    """What one box from each photo is worth as the tool, and how well each is tied to the others."""
    boxes, merit, vectors = (
        np.stack([getattr(each, column)[pick] for each, pick in zip(found, track, strict=True)])
        for column in ("boxes", "merit", "vectors")
    )
    if len(track) == 1:
        return float(merit[0]), np.ones(1)
    others = ~np.eye(len(track), dtype=bool)
    alike = (vectors @ vectors.T)[others].reshape(len(track), -1)
    still = (iou(boxes[:, None], boxes[None])[others] > 0.7).mean()
    return float(merit.mean() + ALIKE * alike.mean() - STILL * still), np.median(alike, axis=1)


def _nothing_in(name: str) -> AffordexError:
    return AffordexError(f"Nothing was enrolled: no object stands out in {name}, besides hands and tables. {ADVICE}")


def _place(box: np.ndarray) -> str:
    return ",".join(f"{value:.0f}" for value in box)

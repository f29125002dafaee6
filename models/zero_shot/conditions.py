"""The probability that each box meets a request's conditions: of colour, size, place, and relation to an object."""

from collections.abc import Sequence

import numpy as np

from ...domain.boxes import iou
from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ...features.language.bank.vectors import name_vectors
from ...features.language.grammar import COLOURS
from ..candidates import Candidates
from ..numerics import spans
from ..overlaps import NESTED
from .coefficients import Features, logistic
from .evidence import ROLES, Evidence
from .suitability import suitability

GREYS = ("black", "white", "grey")
UNLIKELY = 0.02
"""Boxes that are less likely than this to be the object are not paired, which spares most of the work."""


def colour_names(entry: TaskEntry) -> list[str]:
    """Each colour with the object that a request names, or with 'object' where it gives a purpose."""
    name = entry.objects[0] if suitability(entry).request.by_name and entry.objects else "object"
    return [f"{colour} {name}" for colour in COLOURS]


def colour_features(encoders: Sequence[Encoder], boxes: Candidates, entry: TaskEntry, colour: str) -> Features:
    """A thing goes by its hue even where most of it is black or steel, so the greys are rivals of another sort."""
    texts = [name_vectors(encoder, colour_names(entry)) for encoder in encoders]
    evidence, own, is_hue = Evidence(encoders, boxes.embeddings, texts), COLOURS.index(colour), colour not in GREYS
    joint, greys = evidence.joint(np.zeros(len(COLOURS))), np.isin(COLOURS, GREYS)
    others = np.arange(len(COLOURS)) != own
    features: dict[str, np.ndarray | float] = {"is a hue": is_hue}
    for rivals, kind in ((greys, "greys"), (~greys, "hues")):
        lead = joint[:, own] - joint[:, rivals & others].max(1)
        features |= {f"lead over the {kind}": lead, f"a hue's lead over the {kind}": lead * is_hue}
    for role in ROLES:
        logits = evidence.logits(role, np.broadcast_to(np.arange(len(COLOURS)), evidence.shape))
        features[f"{role} logit"] = logits[:, own] - logits.mean(1)
    return features


def extreme_probability(boxes: Candidates, probability: np.ndarray, word: str) -> np.ndarray:
    """That no other such object in the photo is further to that side, or larger, or smaller."""
    rows, key = np.flatnonzero(probability >= UNLIKELY), _extent(boxes, word)
    own, other = _pairs(boxes, rows, rows)
    # A box that lies in this one, or around it, is a part or a group, and no second object.
    nested = np.maximum(*(iou(boxes.boxes[a], boxes.boxes[b], crowd=True) for a, b in ((own, other), (other, own))))
    ahead = (key[other] > key[own]) & (nested < NESTED)
    logs = np.bincount(own[ahead], np.log1p(-probability[other[ahead]].clip(max=1 - UNLIKELY)), len(boxes))
    return np.exp(logs)


def place_features(boxes: Candidates, probability: np.ndarray, side: str) -> Features:
    """'On the left' speaks of the other such objects, and of the photo's frame too."""
    return {
        "log extreme": np.log(extreme_probability(boxes, probability, side) + 1e-4),
        "towards the side": _extent(boxes, side),
    }


def relation_probability(boxes: Candidates, probability: np.ndarray, anchors: np.ndarray, relation: str) -> np.ndarray:
    """That the box lies so to some other box, each of which is the anchor with its probability in `anchors`.

    A pair that more likely does not lie so counts for nothing, however sure both its objects are.
    """
    own, other = _pairs(boxes, np.flatnonzero(probability >= UNLIKELY), np.flatnonzero(anchors >= UNLIKELY))
    holds = logistic(relation, features := relation_features(boxes.boxes[own], boxes.boxes[other]))
    same_box = np.minimum(features["inside"], features["around"]) > NESTED
    result = np.zeros(len(boxes))
    np.maximum.at(result, own, anchors[other] * holds * (holds >= 0.5) * ~same_box)
    return result


def relation_features(boxes: np.ndarray, anchors: np.ndarray) -> Features:
    """For N pairs of boxes. None depends on the photo's scale."""
    (start, size), (anchor_start, anchor_size) = ((each[:, :2], each[:, 2:].clip(1)) for each in (boxes, anchors))
    end, anchor_end, unit = start + size, anchor_start + anchor_size, (size.prod(1) * anchor_size.prod(1)) ** 0.25
    apart = np.maximum(start - anchor_end, anchor_start - end)
    right, below = np.tanh(2 * (start + end - anchor_start - anchor_end) / (size + anchor_size)).T
    return {
        "log gap": np.log1p(np.hypot(*apart.clip(0).T) / unit),
        "inside": iou(boxes, anchors, crowd=True),
        "around": iou(anchors, boxes, crowd=True),
        "shared width": (-apart[:, 0] / np.minimum(size, anchor_size)[:, 0]).clip(0, 1),
        "to the right": right,
        "below": below,
        "larger": np.tanh(np.log(size.prod(1) / anchor_size.prod(1)) / 2),
        # Things that stand side by side have their bases at one height.
        "bases apart": np.tanh(np.abs(end - anchor_end)[:, 1] / unit),
    }


def _extent(boxes: Candidates, word: str) -> np.ndarray:
    """How far each box goes that way. For a side, it is 0 at the photo's centre and 0.5 at its edge.

    The middle is the middle third.
    """
    corners, sizes = boxes.boxes[:, :2] + boxes.boxes[:, 2:], boxes.sizes[boxes.photo]
    x, y = ((corners - boxes.boxes[:, 2:] / 2) / np.where(np.isnan(sizes), boxes.photo_max(corners), sizes) - 0.5).T
    area = boxes.boxes[:, 2] * boxes.boxes[:, 3]
    return {
        "left": -x,
        "right": x,
        "top": -y,
        "bottom": y,
        "middle": 1 / 3 - 2 * np.abs(x),
        "largest": area,
        "smallest": -area,
    }[word]


def _pairs(boxes: Candidates, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of the `first` rows with each other one of the `second` in the same photo. Both ascend."""
    starts, ends = (np.searchsorted(boxes.photo[second], boxes.photo[first], side) for side in ("left", "right"))
    own, other = np.repeat(first, ends - starts), second[spans(starts, ends - starts)]
    return own[own != other], other[own != other]

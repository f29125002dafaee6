"""The probability that each box meets a request's conditions: of colour, size, place, and relation to an object."""

from collections.abc import Sequence

import numpy as np

from ...domain.boxes import iou
from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ...features.language.bank.vectors import name_vectors
from ...features.language.grammar import COLOURS
from ..candidates import Candidates
from ..numerics import sigmoid, spans
from ..overlaps import SAME_OBJECT
from .coefficients import Features
from .evidence import ROLES, Evidence
from .suitability import suitability

GREYS = ("black", "white", "grey")
UNLIKELY = 0.02
"""A box that is less likely than this to be the object is no rival and no anchor."""
REACH = 0.75
"""Two things are next to each other up to a gap of this share of the smaller one's size."""
SOFTNESS = 0.15
"""The width, in those same shares, over which a relation goes from false to true."""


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
    ahead = (key[other] > key[own]) & (nested < 0.8)
    logs = np.bincount(own[ahead], np.log1p(-probability[other[ahead]].clip(max=1 - UNLIKELY)), len(boxes))
    return np.exp(logs)


def place_features(boxes: Candidates, probability: np.ndarray, side: str) -> Features:
    """'On the left' speaks of the other such objects, and of the photo's frame too."""
    return {
        "log extreme": np.log(extreme_probability(boxes, probability, side) + 1e-4),
        "towards the side": _extent(boxes, side),
    }


def relation_probability(boxes: Candidates, probability: np.ndarray, anchors: np.ndarray, relation: str) -> np.ndarray:
    """That the box lies so to some other box, each of which is the anchor with its probability in `anchors`."""
    own, other = _pairs(boxes, np.flatnonzero(probability >= UNLIKELY), np.flatnonzero(anchors >= UNLIKELY))
    a, b = boxes.boxes[own], boxes.boxes[other]
    (a_start, a_end), (b_start, b_end) = ((box[:, :2], box[:, :2] + box[:, 2:]) for box in (a, b))
    unit = np.maximum(np.minimum(a[:, 2:].max(1), b[:, 2:].max(1)), 1)
    across, down = (np.maximum(a_start - b_end, b_start - a_end) / unit[:, None]).T
    right, below = ((a_start + a_end - b_start - b_end) / 2 / unit[:, None]).T
    gap = np.hypot(across.clip(0), down.clip(0))
    inside, holds = iou(a, b, crowd=True), iou(b, a, crowd=True)
    # Each relation holds where all its margins are above 0.
    margins = {
        "next to": [2 * REACH - gap],
        "on": [SOFTNESS - across, 2 * SOFTNESS - down, (b_end[:, 1] - a_end[:, 1]) / unit + SOFTNESS],
        "in": [inside - SAME_OBJECT, SOFTNESS - gap + inside],
        "under": [-across, below, 2 * REACH - gap],
        "above": [-across, -below, 4 * REACH - gap],
        "with": [np.maximum(inside, holds) + SOFTNESS, 2 * SOFTNESS - gap],
        "left of": [-right],
        "right of": [right],
    }[relation]
    # Of several that qualify, the nearest is meant.
    holds_true = sigmoid(np.min(margins, axis=0) / SOFTNESS * 2) / (1 + SOFTNESS * gap)
    result = np.zeros(len(boxes))
    np.maximum.at(result, own, anchors[other] * holds_true * (iou(a, b) < 0.8))
    return result


def _extent(boxes: Candidates, word: str) -> np.ndarray:
    """How far each box goes that way. For a side, it is 0 at the photo's centre and 0.5 at its edge."""
    corners, sizes = boxes.boxes[:, :2] + boxes.boxes[:, 2:], boxes.sizes[boxes.photo]
    x, y = ((corners - boxes.boxes[:, 2:] / 2) / np.where(np.isnan(sizes), boxes.photo_max(corners), sizes) - 0.5).T
    area = boxes.boxes[:, 2] * boxes.boxes[:, 3]
    return {
        "left": -x,
        "right": x,
        "top": -y,
        "bottom": y,
        "middle": 0.3 - 2 * np.abs(x),
        "largest": area,
        "smallest": -area,
    }[word]


def _pairs(boxes: Candidates, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of the `first` rows with each other one of the `second` in the same photo. Both ascend."""
    starts, ends = (np.searchsorted(boxes.photo[second], boxes.photo[first], side) for side in ("left", "right"))
    own, other = np.repeat(first, ends - starts), second[spans(starts, ends - starts)]
    return own[own != other], other[own != other]

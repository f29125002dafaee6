"""Several detectors as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou, suppress
from ..images.photos import Photo
from .base import KEPT_BOXES, Detections, Detector

PLUS = "+"
ID_SEPARATOR = " + "
TWINS = 0.75
"""Of two boxes with this IoU, the less confident one goes."""
SOFTNESS = 0.3


@dataclass(frozen=True)
class Merged:
    parts: tuple[Detector, ...]
    min_confidence: float = 0.0
    """Each part has applied its own already."""

    @property
    def name(self) -> str:
        return PLUS.join(part.name for part in self.parts)

    @property
    def id(self) -> str:
        return ID_SEPARATOR.join(part.id for part in self.parts)

    def load(self, exact: bool) -> str:
        return PLUS.join(dict.fromkeys(part.load(exact) for part in self.parts))

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        found = zip(*(part.detect(photos, exact) for part in self.parts), strict=True)
        return [merge(each, [part.min_confidence for part in self.parts]) for each in found]


def merge(found: Sequence[Detections], min_confidences: Sequence[float]) -> Detections:
    """One photo's boxes without twins, best first.

    Detectors' confidences do not compare, so each counts as a share of its detector's best in the photo. A box that
    several detectors drew has the sum.
    """
    boxes = np.concatenate([np.reshape(each.boxes, (-1, 4)) for each in found])
    confidence = np.concatenate([each.confidence for each in found])
    classes = [name for each in found for name in each.classes]
    source = np.repeat(np.arange(len(found)), [len(each.confidence) for each in found])
    sure = np.flatnonzero(confidence >= np.array(min_confidences)[source])
    kept = sure[suppress(boxes[sure], confidence[sure], TWINS, len(sure))]
    worth = np.zeros(len(kept))
    for own in (sure[source[sure] == number] for number in np.unique(source[sure])):
        twins = iou(boxes[kept, None], boxes[own][None]) > TWINS
        worth += (twins * confidence[own]).max(1) / max(confidence[own].max(), 1e-9)
    kept = kept[_soft_nms(boxes[kept], worth)]
    return Detections(boxes[kept], confidence[kept], [classes[index] for index in kept], ranked=True)


def _soft_nms(boxes: np.ndarray, worth: np.ndarray) -> list[int]:
    """The best boxes in order. One that overlaps an earlier box waits, so that the first few show different objects."""
    decay, order = np.exp(-(iou(boxes[:, None], boxes[None]) ** 2) / SOFTNESS), []
    for _ in range(min(len(boxes), KEPT_BOXES)):
        order.append(best := int(worth.argmax()))
        worth = worth * decay[best]
        worth[best] = -np.inf
    return order

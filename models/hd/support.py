"""What a model is derived from: photos, and the boxes in them that were enrolled as tools."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ..candidates import Candidates

SAME_BOX = 0.9


@dataclass(frozen=True, eq=False)
class SupportSet:
    """P photos and T tools."""

    tools: tuple[str, ...]
    purposes: Mapping[str, tuple[str, ...]]
    """What the user said that a tool is for. A tool may have none."""
    seen: Candidates
    """The detector's boxes."""
    marked: Candidates
    """The enrolled boxes of the same photos. Their classes index `tools`."""
    judged: np.ndarray
    """P x T: every such tool in the photo is marked."""

    @functools.cached_property
    def overlap(self) -> np.ndarray:
        """len(seen) x T: each box's best IoU with a marked box of each tool."""
        return self._overlap(self.seen)

    @functools.cached_property
    def marked_overlap(self) -> np.ndarray:
        """len(marked) x T. A box may be marked as more than one tool."""
        return (self._overlap(self.marked) > SAME_BOX).astype(np.float32)

    def _overlap(self, boxes: Candidates) -> np.ndarray:
        overlap = np.zeros((len(boxes), len(self.tools)), np.float32)
        for box, tool, photo in zip(self.marked.boxes, self.marked.classes, self.marked.photo, strict=True):
            rows = slice(boxes.starts[photo], boxes.starts[photo] + boxes.counts[photo])
            overlap[rows, tool] = np.maximum(overlap[rows, tool], iou(boxes.boxes[rows], box))
        return overlap

"""Judged pairs with the answers that the network should give."""

from dataclasses import dataclass

import numpy as np

from ...domain.boxes import iou
from ..candidates import Candidates
from ..training import Examples
from .batches import Pair
from .inputs import InputBuilder

SAME_OBJECT = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    task: str
    image: str
    wordings: tuple[Pair, ...]
    """The same boxes, asked in the task's own words and then in each of the user's."""
    preferred: np.ndarray
    real: np.ndarray
    """Whether each box stands for a labelled object, preferred or not."""

    @property
    def pair(self) -> Pair:
        return self.wordings[0]


def samples_of(examples: Examples, inputs: InputBuilder, with_detected: bool) -> list[Sample]:
    """One for each judged pair's true boxes and, if asked, one for its detected boxes."""
    sources = [(examples.true, np.arange(len(examples.true)))]
    if with_detected and examples.detected is not None and len(examples.detected):
        sources.append((examples.detected, labels_found(examples.detected, examples.true)))
    samples = []
    for candidates, label in sources:
        for number, entry in enumerate(examples.entries):
            photos = np.flatnonzero(examples.judged[number] & (candidates.counts > 0))
            if not len(photos):
                continue
            entries = (entry, *(examples.wordings[number] if examples.wordings else ()))
            asked = zip(*(inputs.pairs(candidates, words, photos) for words in entries), strict=True)
            # A box without a label has the index -1, and so takes the appended value.
            preferred = np.append(examples.preferred[number], False)
            for photo, pairs in zip(photos, asked, strict=True):
                own = label[candidates.starts[photo] :][: candidates.counts[photo]]
                samples.append(Sample(entry.task, str(examples.images[photo]), pairs, preferred[own], own >= 0))
    return samples


def labels_found(detected: Candidates, true: Candidates) -> np.ndarray:
    """For each detected box, the index of the true box that it finds, or -1.

    As in AP, a true box is found once: by the surest box that overlaps it enough.
    """
    label = np.full(len(detected), -1)
    for photo in np.flatnonzero((detected.counts > 0) & (true.counts > 0)):
        found, drawn = detected.rows_of(np.array([photo])), true.rows_of(np.array([photo]))
        overlap = iou(detected.boxes[found, None], true.boxes[None, drawn])
        for place in np.argsort(-detected.confidence[found], kind="stable"):
            best = overlap[place].argmax()
            if overlap[place, best] >= SAME_OBJECT:
                label[found[place]], overlap[:, best] = drawn[best], 0
    return label

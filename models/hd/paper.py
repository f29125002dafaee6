"""Algorithm 1 of "Tools Identification By On-Board Adaptation of Vision-and-Language Models" (Hu et al., AAAI 2024)."""

from collections.abc import Sequence

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ...features.hypervectors import bind, bundle, distance, encode
from ..candidates import Candidates
from ..crop_space import CropSpace
from ..scorer import Scores
from ..training import Weights
from .naming import bank_purposes
from .settings import Settings
from .support import SupportSet

BACKGROUND = "background"
MATCH = 0.5


def derive(support: SupportSet, encoders: Sequence[Encoder], settings: Settings) -> Weights:
    """An exemplar for each tool's name, one for its purposes, and one for the background."""
    space = CropSpace("hd", encoders)
    seen, marked = (encode(space.boxes(boxes)) for boxes in (support.seen, support.marked))
    groups: list[tuple[str | None, np.ndarray, Sequence[str]]] = []
    for number, tool in enumerate(support.tools):
        boxes = np.concatenate([marked[support.marked.classes == number], seen[support.overlap[:, number] >= MATCH]])
        groups.append((tool, boxes, [tool]))
        if settings.captions == "purposes" and (purposes := support.purposes.get(tool) or bank_purposes(tool)):
            groups.append((tool, boxes, purposes))
    if len(background := seen[support.overlap.max(1) < MATCH]):
        groups.append((None, background, [BACKGROUND]))
    exemplars = []
    for _, boxes, captions in groups:
        if settings.captions != "none":
            boxes = np.concatenate([bind(boxes, caption) for caption in encode(space.texts(captions))])
        exemplars.append(bundle(boxes))
    return Weights({"exemplars": np.stack(exemplars)}, {"owners": [tool for tool, _, _ in groups]})


class PaperScorer:
    def __init__(self, weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> None:
        self._space, self._settings = CropSpace("hd", encoders), settings
        self._exemplars, self._owners = weights.arrays["exemplars"], weights.notes["owners"]

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        space, settings = self._space, self._settings
        boxes = candidates.shared(self, lambda: encode(space.boxes(candidates)))
        if settings.captions == "none":
            # Without language, a query can only be the label of an exemplar.
            exemplars, answers = self._exemplars, [owner == entry.task for owner in self._owners]
        else:
            # Binding the query to the few exemplars gives the same distances as binding it to every box.
            exemplars = bind(self._exemplars, encode(space.texts([entry.task])))
            answers = [owner is not None for owner in self._owners]
        distances = distance(boxes, exemplars)
        nearest = distances.argmin(1)
        odds = np.exp((distances.min(1, keepdims=True) - distances) / settings.temperature)
        score = (odds * answers).max(1) / odds.sum(1)

        def reason(index: int) -> str:
            return f"nearest exemplar: {self._owners[nearest[index]] or BACKGROUND}, at {distances[index].min():.3f}"

        return Scores(score, np.array(answers)[nearest] & (score >= settings.threshold), reason)

"""Marks as exemplars for one task: what looks like a ticked box rises, and what looks like a crossed one falls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..scorer import Leads, Scorer, Scores, leads_of
from ..zero_shot.scorer import SAYS_STAND_IN
from .default import one_box_an_object
from .exemplars import by_share
from .identity import Identifier
from .settings import Settings
from .support import SupportSet

VERDICTS = ("right", "wrong")


@dataclass(frozen=True, eq=False)
class Marked:
    """One task's marks."""

    boxes: Candidates
    """Their classes are their verdicts."""
    identifier: Identifier
    """Its tools are those classes."""

    @staticmethod
    def of(seen: Candidates, rows: np.ndarray, right: np.ndarray, encoders: Sequence[Encoder]) -> "Marked":
        """`rows` are the marked ones among the boxes `seen` in their photos, and `right` has a flag for each."""
        names, classes = np.unique(np.where(right, *VERDICTS), return_inverse=True)
        boxes = replace(seen.where(rows), classes=classes, class_names=tuple(names.tolist()), detected=False)
        support = SupportSet(boxes.class_names, {}, seen, boxes, np.zeros((len(seen.counts), len(names)), bool))
        return Marked(boxes, Identifier.of(support, encoders, Settings()))

    def probabilities(self, candidates: Candidates) -> list[np.ndarray]:
        """For each verdict, the probability that each box shares it. A marked box has its own for certain."""
        alike = self.identifier.probabilities(candidates)
        images = np.full(len(candidates.counts), "") if candidates.images is None else candidates.images
        assert self.boxes.images is not None
        for box, image, verdict in zip(
            self.boxes.boxes, self.boxes.images[self.boxes.photo], self.boxes.classes, strict=True
        ):
            rows = candidates.rows_of(np.flatnonzero(images == image))
            alike[rows[(candidates.boxes[rows] == box).all(1)]] = np.arange(alike.shape[1]) == verdict
        own = dict(zip(self.boxes.class_names, alike.T, strict=True))
        return [own.get(verdict, np.zeros(len(candidates))) for verdict in VERDICTS]


@dataclass(frozen=True)
class WithMarks:
    scorer: Scorer
    marks_of: Callable[[str], Marked | None]

    def leads(self, entry: TaskEntry) -> Leads | None:
        leads, marked = leads_of(self.scorer, entry), self.marks_of(entry.task)
        if not (leads and marked):
            return leads
        # A marked box may be one that only some encoders have embedded.
        left, examples = np.array(marked.boxes.class_names)[marked.boxes.classes] == "right", []
        for encoder in by_share(marked.identifier.encoders):
            embedded = marked.boxes.embeddings[encoder.id]
            examples.append((encoder.id, embedded.vectors[left & embedded.present]))
            left = left & ~embedded.present
        return replace(leads, examples=(*leads.examples, *examples))

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        scores = self.scorer.score(candidates, entry)
        if not (marked := self.marks_of(entry.task)):
            return scores
        right, wrong = marked.probabilities(candidates)
        score = (1 - (1 - scores.score) * (1 - right)) * (1 - wrong)
        selected = (scores.selected | (right >= 0.5)) & (wrong < 0.5)
        score, selected = one_box_an_object(candidates, score, selected, right < 1)

        def reason(index: int) -> str:
            for verdict, probability in zip(VERDICTS, (right[index], wrong[index]), strict=True):
                if probability >= 0.5:
                    own = f"marked {verdict}" if probability == 1 else f"like a box marked {verdict}"
                    return (
                        f"{scores.reason(index).removesuffix(SAYS_STAND_IN)}, {own}" if scores.selected[index] else own
                    )
            return scores.reason(index)

        # The user's tick outweighs the bank's opinion of what is proper.
        stand_ins = scores.stand_ins & (right < 0.5)
        understood = scores.understood or "right" in marked.boxes.class_names
        return replace(
            scores, score=score, selected=selected, reason=reason, understood=understood, stand_ins=stand_ins
        )

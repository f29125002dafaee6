"""Ranks the boxes that a scorer selects."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...domain.boxes import COORDINATES
from ...domain.tasks import TaskEntry
from ...models.scorer import Scorer
from .candidates import Chunk


@dataclass(frozen=True)
class Match:
    path: str
    photo_id: str | None
    """None for a photo that is in no dataset."""
    box_id: int
    x: float
    y: float
    w: float
    h: float
    score: float
    reason: str


def best_matches(scorer: Scorer, entry: TaskEntry, chunks: Iterable[Chunk], top: int) -> tuple[int, list[Match]]:
    """How many photos there were, and the best of the boxes that the scorer selects in them."""
    searched, best = 0, []
    for chunk in chunks:
        searched += len(chunk.photos)
        if not len(chunk.candidates):
            continue
        scores = scorer.score(chunk.candidates, entry)
        selected = np.flatnonzero(scores.selected)
        for index in selected[np.argsort(-scores.score[selected], kind="stable")[:top]].tolist():
            photo, box = (
                chunk.photos.row(int(chunk.candidates.photo[index]), named=True),
                chunk.boxes.row(index, named=True),
            )
            x, y, w, h = (box[side] for side in COORDINATES)
            score = float(scores.score[index])
            best.append(Match(photo["path"], photo["photo_id"], box["box_id"], x, y, w, h, score, scores.reason(index)))
        best = sorted(best, key=lambda match: (-match.score, match.path))[:top]
    return searched, best

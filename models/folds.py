"""Scores each photo with a model that never saw it."""

from collections.abc import Callable, Mapping

import numpy as np

from ..domain.tasks import TaskEntry
from .candidates import Candidates
from .scorer import Scorer, Scores

WHOLE = -1
"""Stands for the model that learned from every photo."""


class ByFolds:
    """`folds` gives the fold that held each image out. Any other image goes to the whole model."""

    def __init__(self, folds: Mapping[str, int], load: Callable[[int], Scorer]) -> None:
        self._folds, self._load = folds, load
        self._scorers: dict[int, Scorer] = {}

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        score, selected = np.zeros(len(candidates)), np.zeros(len(candidates), bool)
        part_of, place = np.zeros((2, len(candidates)), np.intp)
        reasons = []
        for fold, rows, part in candidates.shared(self, lambda: self._split(candidates)):
            if fold not in self._scorers:
                self._scorers[fold] = self._load(fold)
            scores = self._scorers[fold].score(part, entry)
            score[rows], selected[rows] = scores.score, scores.selected
            part_of[rows], place[rows] = len(reasons), np.arange(len(rows))
            reasons.append(scores.reason)
        return Scores(score, selected, lambda index: reasons[part_of[index]](int(place[index])))

    def _split(self, candidates: Candidates) -> list[tuple[int, np.ndarray, Candidates]]:
        images = [""] * len(candidates.counts) if candidates.images is None else candidates.images
        folds = np.array([self._folds.get(image, WHOLE) for image in images])
        groups = {int(fold): np.flatnonzero(folds == fold) for fold in np.unique(folds[candidates.counts > 0])}
        return [(fold, candidates.rows_of(photos), candidates.take(photos)) for fold, photos in groups.items()]

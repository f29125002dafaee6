"""Scores with a trained network."""

import functools
from collections.abc import Sequence
from statistics import fmean

import msgspec
import numpy as np
import torch

from ...domain.tasks import TaskEntry
from ...features.encoders import Encoder
from ..candidates import Candidates
from ..crop_space import CropSpace
from ..scorer import Findings, Leads, Scores, Survey
from ..training import Weights
from ..wording import has_conditions, trained_shares
from ..zero_shot import ZeroShot
from .inputs import InputBuilder
from .network import Network, device
from .projection import Projection
from .selection import grouped
from .settings import Settings


class TaskClip:
    def __init__(self, weights: Weights, encoders: Sequence[Encoder], settings: Settings) -> None:
        projection = Projection(**_part(weights, "space."))
        self._settings, self._inputs = (
            settings,
            InputBuilder(encoders, CropSpace("taskclip", encoders), projection, settings),
        )
        self._network = Network(projection.width, settings)
        self._network.load_state_dict({name: torch.tensor(array) for name, array in _part(weights, "network.").items()})
        self._network.to(device())
        self._thresholds: dict[str, float] = weights.notes["thresholds"]
        self._trained = msgspec.convert(weights.notes["entries"], list[list[TaskEntry]])
        self._zero_shot = ZeroShot(encoders)
        self._recalled = functools.lru_cache(4096)(self._recall)
        self._looks = functools.lru_cache(4096)(lambda entry: functools.partial(self._look, entry))

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        if self._leaves_to_the_bank(entry):
            return self._zero_shot.score(candidates, entry)
        recalled, score = self._recalled(entry), np.zeros(len(candidates))
        for known, share in recalled.items():
            score = np.maximum(score, share * self._scores(candidates, known))
        if rest := 1 - max(recalled.values(), default=0):
            score += rest * self._scores(candidates, entry)
        asked = max(recalled, key=lambda known: recalled[known]) if rest <= 0.5 else entry
        threshold = self._threshold(asked.task)
        selected = passed = score >= threshold
        if self._settings.grouping:
            selected = grouped(candidates, passed, self._settings.grouping_confidence)
        words = "" if asked.task == entry.task else f", taken as {asked.task!r}"

        def reason(index: int) -> str:
            if selected[index] and not passed[index]:
                return f"grouped with a selected {candidates.class_names[candidates.classes[index]]}{words}"
            return f"{'passes' if passed[index] else 'under'} the threshold {threshold:.2f}{words}"

        return Scores(score, selected, reason)

    def leads(self, entry: TaskEntry) -> Leads:
        """Nothing cheaper foretells the network's scores, so the index keeps them for each trained task asked."""
        if self._leaves_to_the_bank(entry):
            return self._zero_shot.leads(entry)
        if list((recalled := self._recalled(entry)).values()) != [1]:
            return Leads((), everywhere=True)
        [known] = recalled
        return Leads((), survey=Survey(self._looks(known), lambda columns: columns[0], known.task))

    def _leaves_to_the_bank(self, entry: TaskEntry) -> bool:
        """The network answers anything, nonsense too, and reads no conditions."""
        unknown = entry.source == "bank" and not (entry.objects or entry.attributes)
        return not self._recalled(entry) and entry.task not in self._thresholds and (unknown or has_conditions(entry))

    def _scores(self, candidates: Candidates, entry: TaskEntry) -> np.ndarray:
        # Only the index leaves findings here. A run's, one set a task, would fill its memory.
        return (candidates.shared(self._looks(entry), lambda: None) or self._look(entry, candidates)).columns[0]

    def _look(self, entry: TaskEntry, candidates: Candidates) -> Findings:
        pairs = self._inputs.pairs(candidates, entry, np.flatnonzero(candidates.counts))
        return Findings(np.arange(len(candidates)), self._network.scores(pairs)[None])

    def _recall(self, entry: TaskEntry) -> dict[TaskEntry, float]:
        """The trained tasks that `entry` puts in other words, each with its share. A user's own entry stands."""
        if not self._settings.recall_tasks or entry.source == "user":
            return {}
        return {self._trained[place][0]: share for place, share in trained_shares(self._trained, entry).items()}

    def _threshold(self, task: str) -> float:
        """A task without one of its own takes the mean, which is how the paper arrives at its fixed value."""
        if self._settings.thresholds == "fixed" or not self._thresholds:
            return self._settings.threshold
        return self._thresholds.get(task, fmean(self._thresholds.values()))


def _part(weights: Weights, prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in weights.arrays.items() if name.startswith(prefix)}

"""Runs of `taskclip` variants on one dataset, each photo scored by a network that never saw it.

The folds are those of `affordex train --folds`. Variants that differ only after training share their networks, and a
network is trained only when a run lacks its scores.
"""

import functools
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from affordex.domain.ids import file_id, fingerprint
from affordex.domain.tasks import TaskEntry
from affordex.features.language.requests import lookup_id
from affordex.models import taskclip
from affordex.models.candidates import Candidates
from affordex.models.folds import ByFolds
from affordex.models.scorer import Scorer, Scores
from affordex.models.training import Examples, Weights
from affordex.pipelines.ingest.settings import encoders_of
from affordex.pipelines.knowledge.entries import task_entries
from affordex.pipelines.score import score
from affordex.pipelines.scorers import NamedScorer
from affordex.pipelines.training.examples import labelled_data
from affordex.pipelines.training.folds import assign_folds, without_fold
from affordex.store.catalogue import Dataset, listed
from affordex.store.tables import Store

FOLDS = 5
AFTER_TRAINING = {"thresholds": "fixed", "threshold": 0.15, "grouping": False, "recall_tasks": False}


class Runs:
    def __init__(self, store: Path, dataset: str, seed: int, folds: int) -> None:
        """Only the first `folds` of the five are trained, so measure on `images` alone."""
        self._store, self._dataset, self._seed = Store.open(store), dataset, seed
        kept = listed(self._store, Dataset)[dataset]
        entries = task_entries(self._store, kept.tasks, keep=True)
        self._encoders, self._tasks = encoders_of(kept.features), list(entries)
        self._data = next(labelled_data(self._store, dataset, kept.features, entries))
        self._folds = assign_folds(self._store, self._data.photos, FOLDS, seed)
        self._trained = folds
        self.images = [image for image, fold in self._folds.items() if fold < folds]
        folder = Path(taskclip.__file__).parent
        source = [file_id(file) for file in sorted([*folder.glob("*.py"), *folder.parent.glob("*.py")])]
        inputs = (dataset, kept.label_set, asdict(kept.features), self._folds)
        self._basis = fingerprint(source, lookup_id(), *inputs, seed, folds)
        self._weights: dict[tuple, Weights] = {}
        self._seconds: dict[tuple, float] = {}

    def run(self, settings: taskclip.Settings, dataset: str = "", new_tasks: bool = False, **options: Any) -> str:
        """The name of a run on the training dataset, or on another with the same photos. `options` go to `score`.

        With `new_tasks`, a task's network never saw the task either.
        """
        load = functools.cache(functools.partial(self._scorer, settings, new_tasks))
        scorer = ByTask(self._tasks, load) if new_tasks else ByFolds(self._folds, load)
        key = fingerprint(self._basis, asdict(settings), new_tasks, dataset or self._dataset)
        name = f"taskclip-{fingerprint(key, {option: str(value) for option, value in options.items()})[:8]}"
        model = NamedScorer(name, key, scorer)
        return score(dataset or self._dataset, store=self._store.root, model=model, run=name, **options).run

    def seconds(self, settings: taskclip.Settings) -> list[float]:
        """The CPU time of each fold that had to be trained."""
        wanted = (replace(settings, **AFTER_TRAINING), False)
        return [seconds for key, seconds in self._seconds.items() if key[:2] == wanted]

    def _scorer(self, settings: taskclip.Settings, new_tasks: bool, fold: int) -> Scorer:
        if fold >= self._trained and not new_tasks:
            return Unmeasured()
        key = (replace(settings, **AFTER_TRAINING), new_tasks, fold)
        if key not in self._weights:
            examples = self._without_tasks(fold) if new_tasks else self._without_photos(fold)
            started = time.process_time()
            self._weights[key] = taskclip.train([examples], self._encoders, settings, self._seed, lambda *_: None)
            self._seconds[key] = time.process_time() - started
        return taskclip.load(self._weights[key], self._encoders, settings)

    def _without_photos(self, fold: int) -> Examples:
        return without_fold([self._data], self._folds, fold)[0].examples

    def _without_tasks(self, fold: int) -> Examples:
        """Without every fifth task, and without any photo that one of those is judged on."""
        whole = self._data.examples
        kept = np.arange(len(self._tasks)) % FOLDS != fold
        part = whole.take(np.flatnonzero(~whole.judged[~kept].any(0)))
        entries = tuple(entry for entry, keep in zip(part.entries, kept, strict=True) if keep)
        return replace(part, entries=entries, judged=part.judged[kept], preferred=part.preferred[kept])


class Unmeasured:
    """Stands for a fold that is not trained."""

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        return Scores(np.zeros(len(candidates)), np.zeros(len(candidates), bool), lambda _: "")


class ByTask:
    """Gives each task to the network that was trained without it."""

    def __init__(self, tasks: list[str], load: Callable[[int], Scorer]) -> None:
        self._tasks, self._load = tasks, load

    def score(self, candidates: Candidates, entry: TaskEntry) -> Scores:
        return self._load(self._tasks.index(entry.task) % FOLDS).score(candidates, entry)

"""Tells whether a task is a trained one in other words."""

from collections.abc import Sequence

from ...domain.tasks import TaskEntry


class Recall:
    def __init__(self, trained: Sequence[Sequence[TaskEntry]]) -> None:
        self._trained = trained

    def __call__(self, entry: TaskEntry) -> TaskEntry:
        return entry

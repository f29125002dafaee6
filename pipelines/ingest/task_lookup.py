"""Looks up a dataset's tasks, a part at a time, since labels may bring thousands."""

from collections.abc import Sequence

from ...domain.tasks import TaskEntry
from ...store.tables import Store
from ..knowledge.entries import task_entries
from ..stages import Stages

TASKS_AT_ONCE = 250


def look_up_tasks(store: Store, tasks: Sequence[str], llm: str | None, stages: Stages) -> dict[str, TaskEntry]:
    tasks, known = list(dict.fromkeys(tasks)), {}
    report = stages.progress if len(tasks) > TASKS_AT_ONCE else lambda *_: None
    for start in range(0, len(tasks) or 1, TASKS_AT_ONCE):
        report("Looking up tasks", start, len(tasks))
        known |= task_entries(store, tasks[start : start + TASKS_AT_ONCE], keep=True, grow_word_bank=True, llm=llm)
    report("Looking up tasks", len(tasks), len(tasks))
    return known

"""What is known of each task: the user's own entry first, then an LLM's, then the shipped bank's."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from ..domain.ids import fingerprint
from ..domain.tasks import TaskEntry
from ..features.attributes import bank_entries, lookup_id
from ..store.schemas import TASK_ENTRIES
from ..store.tables import Store, now


def task_entries(store: Store, tasks: Sequence[str], keep: bool, llm: str | None = None) -> dict[str, TaskEntry]:
    """An entry for each task. With `keep`, those that were looked up now are stored."""
    tasks = list(dict.fromkeys(tasks))
    entries = _stored(store, tasks)
    if new := [task for task in tasks if task not in entries]:
        found = bank_entries(new)
        if keep:
            keep_entries(store, found, lookup_id())
        entries |= {entry.task: entry for entry in found}
    return {task: entries[task] for task in tasks}


def entry_id(entry: TaskEntry) -> str:
    return fingerprint(entry.task, entry.objects, entry.weights, entry.attributes)


def keep_entries(store: Store, entries: Sequence[TaskEntry], origin: str) -> None:
    """Stores each entry as its task's next revision. `origin` says what made them."""
    while entries:
        stored = _rows(store, [entry.task for entry in entries])
        latest = {row["task"]: row for row in stored.iter_rows(named=True)}
        rows = []
        for entry in entries:
            row = asdict(entry) | {"entry_id": entry_id(entry), "origin": origin}
            before = latest.get(entry.task, {"revision": 0})
            if any(before.get(column) != row[column] for column in ("entry_id", "source", "origin")):
                rows.append(row | {"revision": before["revision"] + 1, "created_at": now()})
        if store.append(TASK_ENTRIES, pl.DataFrame(rows, schema=TASK_ENTRIES.schema)) == len(rows):
            return


def _stored(store: Store, tasks: Sequence[str]) -> dict[str, TaskEntry]:
    source = pl.col("source")
    usable = _rows(store, tasks).filter((source != "bank") | (pl.col("origin") == lookup_id()))
    best_last = usable.sort(source == "user", source != "bank", "revision")
    rows = best_last.select("task", "objects", "weights", "attributes", "source").iter_rows()
    return {
        task: TaskEntry(task, tuple(objects), tuple(weights), tuple(attributes), source)
        for task, objects, weights, attributes, source in rows
    }


def _rows(store: Store, tasks: Sequence[str]) -> pl.DataFrame:
    wanted = pl.Series(tasks, dtype=pl.String).implode()
    return store.scan(TASK_ENTRIES).filter(pl.col("task").is_in(wanted)).sort("revision").collect()

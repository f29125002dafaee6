"""What is known of each task: the user's own entry first, then an LLM's, then the shipped bank's.

A task's latest revision is its entry. An entry is stored only over one that does not outrank it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from ...domain.ids import fingerprint
from ...domain.tasks import TaskEntry
from ...domain.times import now
from ...features.language.llm import chosen_llm
from ...features.language.requests import bank_entries, lookup_id
from ...store.schemas import TASK_ENTRIES
from ...store.tables import Store
from .llm import llm_entries, llm_source

USER, BANK = "user", "bank"


def task_entries(
    store: Store, tasks: Sequence[str], keep: bool, llm: str | None = None, grow_word_bank: bool = False
) -> dict[str, TaskEntry]:
    """An entry for each task. Those from an LLM are always stored, and with `keep` those from the bank too.

    `llm` defaults to `AFFORDEX_LLM`. It chooses a new task's attributes from the phrases that LLMs wrote before,
    unless there are too few or `grow_word_bank` asks for new ones.
    """
    tasks, model = list(dict.fromkeys(tasks)), chosen_llm(llm)
    entries = _stored(store, tasks)
    if model:
        settled = {task for task, entry in entries.items() if entry.source in (USER, llm_source(model))}
        if new := [task for task in tasks if task not in settled]:
            save_entries(store, llm_entries(store, model, new, () if grow_word_bank else word_bank(store)), model.model)
            entries = _stored(store, tasks)
    if new := [task for task in tasks if task not in entries]:
        found = bank_entries(new)
        if keep:
            save_entries(store, found, lookup_id())
        entries |= {entry.task: entry for entry in found}
    return {task: entries[task] for task in tasks}


def own_entries(store: Store) -> dict[str, TaskEntry]:
    """The current entries that the user or an LLM wrote, by task."""
    rows = TASK_ENTRIES.latest(store.scan(TASK_ENTRIES)).filter(pl.col("source") != BANK).sort("task").collect()
    return {row["task"]: as_entry(row) for row in rows.iter_rows(named=True)}


def entry_id(entry: TaskEntry) -> str:
    return fingerprint(entry.task, entry.objects, entry.weights, entry.attributes)


def word_bank(store: Store) -> list[str]:
    """Every attribute that an LLM's entry has or had."""
    written = store.scan(TASK_ENTRIES).filter(~pl.col("source").is_in([USER, BANK]))
    return written.select(pl.col("attributes").explode().drop_nulls().unique().sort()).collect().to_series().to_list()


def save_entries(store: Store, entries: Sequence[TaskEntry], origin: str, overrule: bool = False) -> None:
    """Stores each entry as its task's next revision. `origin` says what made them. `overrule` ignores their rank."""
    while entries:
        stored = TASK_ENTRIES.latest(revisions(store, [entry.task for entry in entries]))
        latest = {row["task"]: row for row in stored.iter_rows(named=True)}
        rows = []
        for entry in entries:
            row = asdict(entry) | {"entry_id": entry_id(entry), "origin": origin}
            before = latest.get(entry.task, {"revision": 0, "source": BANK})
            differs = any(before.get(column) != row[column] for column in ("entry_id", "source", "origin"))
            if differs and (overrule or _rank(entry.source) >= _rank(before["source"])):
                rows.append(row | {"revision": before["revision"] + 1, "created_at": now()})
        if store.append(TASK_ENTRIES, pl.DataFrame(rows, schema=TASK_ENTRIES.schema)) == len(rows):
            return


def revisions(store: Store, tasks: Sequence[str]) -> pl.DataFrame:
    """The tasks' rows of the table `task_entries`, oldest first."""
    wanted = pl.Series(tasks, dtype=pl.String).implode()
    return store.scan(TASK_ENTRIES).filter(pl.col("task").is_in(wanted)).sort("revision").collect()


def as_entry(row: Mapping[str, Any]) -> TaskEntry:
    return TaskEntry(row["task"], tuple(row["objects"]), tuple(row["weights"]), tuple(row["attributes"]), row["source"])


def _stored(store: Store, tasks: Sequence[str]) -> dict[str, TaskEntry]:
    latest = TASK_ENTRIES.latest(revisions(store, tasks))
    usable = latest.filter((pl.col("source") != BANK) | (pl.col("origin") == lookup_id()))
    return {row["task"]: as_entry(row) for row in usable.iter_rows(named=True)}


def _rank(source: str) -> int:
    return {BANK: 0, USER: 2}.get(source, 1)

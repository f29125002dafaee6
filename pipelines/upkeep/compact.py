"""The job that merges a store's small files, and frees those that no reader needs any more."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ...domain.errors import UsageError
from ...store import upkeep
from ...store.faults import needing_room
from ...store.forgetting import drop_tombstones, finish_forgetting
from ...store.parts import merges
from ...store.schemas import TABLES, Table
from ...store.tables import Location, Store
from ...store.upkeep import GRACE_HOURS, LONGEST_GRACE_HOURS
from ...store.uploads import remove_abandoned_uploads
from ..stages import PLAIN, Stages


@dataclass(frozen=True)
class Compaction:
    tables: pl.DataFrame
    """table, files_before, files_after, bytes (in use), bytes_waiting (for the grace period to end)."""
    bytes_freed: int
    """By how much the tables' folders shrank. Below 0 while merged files wait beside those that replace them."""


def compact(store: Location = None, *, grace_hours: int = GRACE_HOURS, stages: Stages = PLAIN) -> Compaction:
    """Changes no answer, and is safe beside any reader or writer that began less than `grace_hours` ago."""
    if not 0 <= grace_hours <= LONGEST_GRACE_HOURS:
        raise UsageError(f"--grace-hours is from 0 to {LONGEST_GRACE_HOURS}.")
    target = Store.open(store)
    tables = [table for table in TABLES if target.delta(table)]
    files, size = [len(target.files(table)) for table in tables], sum(_on_disk(target, table) for table in tables)
    # Freeing comes first, since merging needs room.
    for table in tables:
        upkeep.free(target, table, grace_hours)
    # An upload whose last file came within the hour may still be going on.
    remove_abandoned_uploads(target, max(grace_hours, 1))
    finish_forgetting(target)
    with needing_room(lambda: _room_to_merge(target, tables, grace_hours)):
        drop_tombstones(target, target.now() - timedelta(hours=grace_hours))
        stages.progress("Compacting", 0, len(tables))
        merged = (_merge(target, table, before, grace_hours) for table, before in zip(tables, files, strict=True))
        rows = list(stages.counting("Compacting", merged, len(tables)))
    summary = pl.DataFrame(rows, ["table", "files_before", "files_after", "bytes", "bytes_waiting"], orient="row")
    return Compaction(summary, size - int(summary["bytes"].sum()) - int(summary["bytes_waiting"].sum()))


def _merge(store: Store, table: Table, files_before: int, grace_hours: int) -> tuple[str, int, int, int, int]:
    """Gives the table's row of the summary."""
    if upkeep.merge(store, table, thorough=True):
        upkeep.checkpoint(store, table)
    upkeep.free(store, table, grace_hours)
    sizes = store.sizes(table)
    return table.name, files_before, len(sizes), sum(sizes.values()), _on_disk(store, table) - sum(sizes.values())


def _room_to_merge(store: Store, tables: list[Table], grace_hours: int) -> int:
    """Merged files lie beside the old ones: those of every table, or with no grace period those of one at a time."""
    merged = []
    for table in tables:
        sizes, groups = store.sizes(table), merges(store.merge_sizes(table), thorough=True)
        merged.append(sum(sizes.get(file, 0) for group in groups for file in group))
    return sum(merged) if grace_hours else max(merged, default=0)


def _on_disk(store: Store, table: Table) -> int:
    return sum(size for path, size in store.stored(table.name).items() if "/_delta_log/" not in path)

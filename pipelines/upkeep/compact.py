"""The job that merges a store's small files, and frees those that no reader needs any more."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ...domain.errors import UsageError
from ...domain.times import now
from ...store import upkeep
from ...store.forgetting import drop_tombstones, finish_forgetting
from ...store.schemas import TABLES, Table
from ...store.tables import Location, Store
from ...store.upkeep import GRACE_HOURS, LONGEST_GRACE_HOURS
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
    finish_forgetting(target)
    drop_tombstones(target, now() - timedelta(hours=grace_hours))
    rows = []
    for done, (table, before) in enumerate(zip(tables, files, strict=True)):
        stages.progress("Compacting", done, len(tables))
        if upkeep.merge(target, table, thorough=True):
            upkeep.checkpoint(target, table)
        upkeep.free(target, table, grace_hours)
        sizes = target.sizes(table)
        rows.append(
            (table.name, before, len(sizes), sum(sizes.values()), _on_disk(target, table) - sum(sizes.values()))
        )
    stages.progress("Compacting", len(tables), len(tables))
    summary = pl.DataFrame(
        rows, schema=["table", "files_before", "files_after", "bytes", "bytes_waiting"], orient="row"
    )
    return Compaction(summary, size - sum(row[3] + row[4] for row in rows))


def _on_disk(store: Store, table: Table) -> int:
    return sum(size for path, size in store.stored(table.name).items() if "/_delta_log/" not in path)

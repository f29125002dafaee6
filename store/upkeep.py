"""Writes a table's files anew: to merge them, to delete rows, and to free what no commit lists any more."""

import io
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl
from deltalake import DeltaTable

from ..domain.errors import AffordexError
from .commits import commit, tries
from .faults import damaged, writing
from .files import StoreFiles
from .parts import WRITTEN_AT, is_whole, merges
from .schemas import TIME, Table

GRACE_HOURS = 24
"""How long a file stays on disk after a commit unlists it, for the readers that opened the table before."""
LONGEST_GRACE_HOURS = 168
"""Delta remembers for a week when a file was unlisted."""
CHECKPOINT_COMMITS = 24


def tidy(store: StoreFiles, table: Table, version: int) -> None:
    """Follows the append that made `version`. That has landed, so nothing here may fail it."""
    with suppress(AffordexError), writing(store.root):
        if merge(store, table, thorough=False) or version % CHECKPOINT_COMMITS == 0:
            checkpoint(store, table)
            free(store, table, GRACE_HOURS)


def merge(store: StoreFiles, table: Table, thorough: bool) -> bool:
    groups = merges(store.merge_sizes(table), thorough)
    return sum(rewrite(store, table, group) for group in groups) > 0


def delete(store: StoreFiles, table: Table, doomed: pl.Expr) -> None:
    """Takes rows out of the table. Their files stay on disk until `free`."""
    doomed = doomed.fill_null(False)

    def spared(rows: pl.DataFrame) -> pl.DataFrame:
        # Another Delta writer may have left the column out.
        timed = rows if WRITTEN_AT in rows else rows.with_columns(pl.lit(None, TIME).alias(WRITTEN_AT))
        return timed.filter(~doomed).select(rows.columns)

    amend(store, table, doomed, spared)


def amend(store: StoreFiles, table: Table, rows: pl.Expr, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    """Passes each file that has any of some rows through `change`."""
    for _ in tries(table):
        if all(rewrite(store, table, [file], change) for file in holding(store, table, rows)):
            return


def holding(store: StoreFiles, table: Table, rows: pl.Expr) -> list[str]:
    """The table's files that have any of some rows."""
    return (
        store.scan(table, file_column="file", timed=True)
        .filter(rows)
        .select("file")
        .unique()
        .collect()["file"]
        .to_list()
    )


def rewrite(
    store: StoreFiles, table: Table, files: Sequence[str], change: Callable[[pl.DataFrame], pl.DataFrame] | None = None
) -> bool:
    """Puts one file in the place of some. False if another writer has replaced any of them meanwhile."""
    try:
        rows = pl.concat([_checked_rows(store, file) for file in files], how="diagonal_relaxed")
    except FileNotFoundError as error:
        if set(files) <= set(store.files(table)):
            raise damaged(f"The file {error.filename} is missing") from None
        return False
    rows = change(rows) if change else rows
    with store.staged(table, rows) as parts:
        for _ in tries(table):
            delta = _opened(store, table)
            if not set(files) <= set(store.files_of(table, delta)):
                break
            if commit(delta, parts, files, same_rows=not change):
                parts.clear()
                return True
    return False


def unlist(store: StoreFiles, table: Table, files: Sequence[str]) -> None:
    with writing(store.root):
        for _ in tries(table):
            if commit(_opened(store, table), [], files):
                return


def checkpoint(store: StoreFiles, table: Table) -> None:
    """Sums the log up, so that opening the table reads few files, and drops the entries that have expired."""
    with writing(store.root):
        delta = _opened(store, table)
        delta.create_checkpoint()
        delta.cleanup_metadata()


def free(store: StoreFiles, table: Table, grace_hours: int) -> None:
    """Removes the files that have been unlisted for `grace_hours`. It writes nothing, so it works on a full disk."""
    with writing(store.root):
        delta = _opened(store, table)
        retired = delta.vacuum(grace_hours, dry_run=True, enforce_retention_duration=False)
        # A file that no commit ever listed is a killed writer's, or one that is about to be committed.
        abandoned = delta.vacuum(max(grace_hours, 1), dry_run=True, enforce_retention_duration=False, full=True)
        for name in {*retired, *abandoned, *(() if grace_hours else _ever_unlisted(store, table, {*retired}))}:
            if name.endswith(".parquet"):
                store.remove(f"{table.name}/{name}")


def _ever_unlisted(store: StoreFiles, table: Table, known: set[str]) -> set[str]:
    """Those that the log has unlisted, besides `known`. Delta overlooks them if the clock has stepped back since."""
    names = {path.partition("/")[2] for path in store.stored(table.name)}
    spare = {name for name in names if name.endswith(".parquet") and "/" not in name} - known
    spare -= {file.rpartition("/")[2] for file in store.files(table)}
    removed = set()
    for name in names if spare else ():
        if re.fullmatch(r"_delta_log/\d+\.json", name):
            with suppress(FileNotFoundError):
                actions = map(json.loads, store.read(f"{store.folder_of(table)}/{name}").splitlines())
                removed.update(action["remove"]["path"] for action in actions if "remove" in action)
    return spare & removed


def _opened(store: StoreFiles, table: Table) -> DeltaTable:
    if not (delta := store.delta(table)):
        raise damaged(f"The log of the table {table.name} is missing")
    return delta


def _checked_rows(store: StoreFiles, file: str) -> pl.DataFrame:
    # Unchecked, a damaged byte would be written again under a good checksum.
    if not is_whole(file, content := store.read(file)):
        raise damaged(f"The file {file} is damaged")
    return pl.read_parquet(io.BytesIO(content))

"""Checks one table by itself: that its files are whole, and that no key is doubled."""

from collections.abc import Iterator

import polars as pl

from .faults import damaged
from .parts import is_whole
from .schemas import TABLES, Table
from .tables import Store
from .upkeep import rewrite

ROWS_AT_ONCE = 20_000_000


def file_states(store: Store, table: Table) -> Iterator[tuple[str, str | None]]:
    """Each listed file, and whether it is `missing` or `damaged`. It reads every byte."""
    for file, size in store.sizes(table).items():
        try:
            content = store.read(file)
            yield file, None if len(content) == size and is_whole(file, content) else "damaged"
        except FileNotFoundError:
            yield file, "missing" if file in store.files(table) else None
        except OSError as error:
            if isinstance(error, PermissionError):
                raise
            yield file, "damaged"


def require_whole(store: Store) -> None:
    try:
        for file, state in (found for table in TABLES for found in file_states(store, table)):
            if state:
                raise damaged(f"The file {file} is {state}")
    except PermissionError as error:
        raise damaged(f"Could not read {error.filename}: {error.strerror}") from None


def has_lost_log(store: Store, table: Table) -> bool:
    return any(name.endswith(".parquet") for name in store.stored(table.name)) and not store.delta(table)


def row_key(table: Table) -> list[str]:
    return [*table.key, *table.within_key]


def doubled_keys(store: Store, table: Table) -> pl.DataFrame:
    keys = store.scan(table).select(row_key(table))
    shares = keys.select(pl.len()).collect().item() // ROWS_AT_ONCE + 1
    parts = (keys.filter(pl.struct(pl.all()).hash() % shares == share) for share in range(shares))
    counted = (part.group_by(row_key(table)).len().filter(pl.col("len") > 1).drop("len") for part in parts)
    return pl.concat(part.collect(engine="streaming") for part in counted)


def drop_doubles(store: Store, table: Table) -> None:
    """Keeps the row that was written first under each key."""
    key, doubled = row_key(table), doubled_keys(store, table)
    copies = store.scan(table, file_column="file", timed=True).join(doubled.lazy(), key, "semi", nulls_equal=True)
    copies = copies.select(*key, "file", "written_at").sort("written_at", "file", nulls_last=True).collect()
    first = copies.unique(key, keep="first")
    for file in copies["file"].unique():
        spare = first.filter(pl.col("file") != file)

        def once(rows: pl.DataFrame, spare: pl.DataFrame = spare) -> pl.DataFrame:
            return rows.unique(key, keep="first", maintain_order=True).join(spare, key, "anti", nulls_equal=True)

        rewrite(store, table, [file], once)

"""A store is a folder of Delta tables. This is the one place that lists their files and commits to them."""

import contextlib
import functools
import json
import os
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

import polars as pl
from deltalake import CommitProperties, DeltaTable, WriterProperties, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError

from ..domain.errors import AffordexError
from .schemas import CATALOGUE, FORMAT_VERSION, Table

DEFAULT_STORE = "affordex-store"
UNUSABLE_IN_PATH = "[]|^\\"
COMMIT_TRIES = 200

Location = str | Path | None


@dataclass(frozen=True)
class Store:
    """Making one touches nothing. The folder and its tables appear with the first append."""

    root: Path
    as_of: datetime | None = None
    """Shows the tables as they were at this time."""

    @staticmethod
    def at(location: Location = None) -> "Store":
        """The store at `location`, else `AFFORDEX_STORE`, else `./affordex-store`. It need not exist yet."""
        store = Store(Path(location or os.environ.get("AFFORDEX_STORE") or DEFAULT_STORE).expanduser().resolve())
        store._check()
        return store

    @staticmethod
    def open(location: Location = None) -> "Store":
        """As `at`, for a store that must exist."""
        store = Store.at(location)
        if not store.exists():
            raise AffordexError(f"There is no store at {store.root}. Make one with `affordex build PHOTOS`.")
        return store

    @property
    def derived(self) -> Path:
        """The folder for what can be made again from the tables and photos, such as indexes."""
        return self.root / "derived"

    def exists(self) -> bool:
        return (self.root / CATALOGUE.name).is_dir()

    def files(self, table: Table) -> list[str]:
        """The Parquet files of the table's latest commit."""
        return list(_listed_files(self, table, self.stamp(table)))

    def stamp(self, table: Table) -> object:
        """Changes with each commit to the table, and costs far less than opening it."""
        log = self.root / table.name / "_delta_log"
        try:
            last = max((name for name in os.listdir(log) if name.endswith(".json")), default="")  # noqa: PTH208
            return last, (log / last).stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def scan(self, table: Table, files: Sequence[str] | None = None, file_column: str | None = None) -> pl.LazyFrame:
        """The table's rows, or those in some of its files. `file_column` adds each row's file."""
        files = self.files(table) if files is None else files
        if not files:
            return pl.LazyFrame(schema={**table.schema, **({file_column: pl.String} if file_column else {})})
        return pl.scan_parquet(
            list(files), schema=table.schema, glob=False, hive_partitioning=False, include_file_paths=file_column
        )

    def append(self, table: Table, rows: pl.DataFrame) -> int:
        """Commits the rows whose keys are not there yet, even beside other writers, and counts them."""
        rows = rows.select(table.schema.names()).cast(table.schema)
        if not table.grouped:
            rows = rows.unique(table.key, keep="first", maintain_order=True)
        checked: set[str] = set()
        for attempt in range(COMMIT_TRIES):
            if rows.is_empty():
                return 0
            delta = self.delta(table) or self._create(table)
            unchecked = [file for file in self.files_of(table, delta) if file not in checked]
            checked.update(unchecked)
            nearby = self.scan(table, unchecked).filter(
                pl.col(table.key[0]).is_in(rows[table.key[0]].unique().implode())
            )
            present = nearby.select(table.key).unique().collect()
            if len(present):
                rows = rows.join(present, table.key, "anti", maintain_order="left")
            try:
                if len(rows):
                    # Without retries, a commit lands only on the version whose keys were just checked.
                    write_deltalake(
                        delta,
                        rows,
                        mode="append",
                        commit_properties=CommitProperties(max_commit_retries=0),
                        writer_properties=WriterProperties(compression="ZSTD", max_row_group_size=table.row_group),
                    )
                return len(rows)
            except CommitFailedError:
                time.sleep(random.uniform(0, min(0.02 * (attempt + 1), 0.5)))
            except (OSError, DeltaError) as error:
                raise self._unwritable(error) from error
        raise AffordexError(f"Other writers kept the table {table.name} busy. Run the same command again.")

    def _check(self) -> None:
        if unusable := set(UNUSABLE_IN_PATH) & set(self.root.as_posix()):
            raise AffordexError(f"Delta Lake cannot use a path with {' or '.join(sorted(unusable))} in it: {self.root}")
        if self.root.is_file():
            raise AffordexError(f"{self.root} is a file, and a store is a folder.")
        taken = self.root.is_dir() and any(not entry.name.startswith(".") for entry in self.root.iterdir())
        if taken and not self.exists():
            raise AffordexError(f"{self.root} holds other files and is not a store. Choose a new or empty folder.")
        version = _format_version(self, self.stamp(CATALOGUE))
        if version > FORMAT_VERSION:
            raise AffordexError(
                f"The store {self.root} has format version {version}, and this Affordex reads up to version "
                f"{FORMAT_VERSION}. Upgrade Affordex."
            )

    def delta(self, table: Table) -> DeltaTable | None:
        if not (self.root / table.name / "_delta_log").is_dir():
            return None
        try:
            return DeltaTable(self.root / table.name)
        except TableNotFoundError:
            return None

    def files_of(self, table: Table, delta: DeltaTable) -> list[str]:
        names = (unquote(uri).rpartition("/")[2] for uri in delta.file_uris())
        return sorted(f"{self.root / table.name}/{name}" for name in names)

    def _create(self, table: Table) -> DeltaTable:
        if table is not CATALOGUE and not self.delta(CATALOGUE):
            self._create(CATALOGUE)
        try:
            (self.root / table.name).mkdir(parents=True, exist_ok=True)
            # Losing the race to create it is as good as winning.
            with contextlib.suppress(CommitFailedError):
                DeltaTable.create(
                    self.root / table.name,
                    table.schema.to_arrow(),
                    mode="ignore",
                    description=json.dumps({"affordex_format": FORMAT_VERSION}),
                    commit_properties=CommitProperties(max_commit_retries=0),
                )
            return DeltaTable(self.root / table.name)
        except (OSError, DeltaError) as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: Exception) -> AffordexError:
        cause = " ".join(str(error).split())
        return AffordexError(f"Could not write to the store {self.root}: {cause}. What was committed before is whole.")


@functools.lru_cache(64)
def _listed_files(store: Store, table: Table, stamp: object) -> tuple[str, ...]:
    delta = store.delta(table)
    if delta and store.as_of:
        delta.load_as_version(store.as_of)
    return tuple(store.files_of(table, delta)) if delta else ()


@functools.lru_cache(8)
def _format_version(store: Store, stamp: object) -> int:
    catalogue = store.delta(CATALOGUE)
    return json.loads(catalogue.metadata().description)["affordex_format"] if catalogue else FORMAT_VERSION


def now() -> datetime:
    return datetime.now(UTC)

"""A store is Delta tables, on disk or on S3. This opens one, and appends to its tables."""

import functools
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl
from deltalake import CommitProperties, DeltaTable
from deltalake.exceptions import CommitFailedError

from ..domain.errors import AffordexError
from ..domain.places import is_remote
from ..domain.times import MonotonicClock
from ..storage.paths import located
from .commits import commit, tries
from .faults import Damaged, damaged, one_line, writing
from .files import StoreFiles
from .parts import WRITTEN_AT
from .schemas import CATALOGUE, FORMAT_VERSION, MARKS, PHOTOS, TABLES, TASK_ENTRIES, TIME, Table
from .upkeep import tidy

DEFAULT_STORE = "affordex-store"
LOG_SETTINGS = {"delta.logRetentionDuration": "interval 2 days"}

Location = str | Path | None


@dataclass(frozen=True)
class Store(StoreFiles):
    """Making one touches nothing. The folder and its tables appear with the first append."""

    @staticmethod
    def at(location: Location = None) -> "Store":
        """The store at `location`, else `AFFORDEX_STORE`, else `./affordex-store`. It need not exist yet."""
        root = located(location or os.environ.get("AFFORDEX_STORE") or DEFAULT_STORE)
        store = Store(root if is_remote(root) else root.expanduser().resolve())
        try:
            store._check()
        except OSError as error:
            raise AffordexError(f"Could not open the store {store.root}: {error.strerror}.") from None
        store.volume.drop_outdated_cache()
        return store

    @staticmethod
    def open(location: Location = None) -> "Store":
        """As `at`, for a store that must exist."""
        store = Store.at(location)
        if not store.exists():
            raise AffordexError(f"There is no store at {store.root}. Make one with `affordex build PHOTOS`.")
        return store

    def now(self) -> datetime:
        """The clock's time, but later than the store's last change: a clock that steps back reorders nothing."""
        return self._clock.now()

    def last_written(self, tables: Sequence[Table] = TABLES) -> datetime | None:
        times = pl.concat(self.scan(table, timed=True).select(pl.col(WRITTEN_AT).max()) for table in tables)
        return times.max().collect().item()

    @functools.cached_property
    def _clock(self) -> MonotonicClock:
        try:
            # Every job ends with a row in one of these.
            return MonotonicClock(self.last_written([CATALOGUE, PHOTOS, TASK_ENTRIES, MARKS]))
        except (Damaged, OSError, pl.exceptions.PolarsError):
            # A repair must be able to write.
            return MonotonicClock(None)

    def append(self, table: Table, rows: pl.DataFrame) -> int:
        """Commits the rows whose keys are not there yet, even beside other writers, and counts them."""
        rows = rows.select(table.schema.names()).cast(table.schema)
        if not table.within_key:
            rows = rows.unique(table.key, keep="first", maintain_order=True)
        checked: set[str] = set()
        while len(rows):
            delta = self.delta(table) or self.create(table)
            rows = self._absent(table, delta, rows, checked)
            columns = [field.name for field in delta.schema().fields]
            timed = rows.with_columns(pl.lit(self.now(), TIME).alias(WRITTEN_AT)) if WRITTEN_AT in columns else rows
            with self.staged(table, timed) as parts:
                for number in tries(table) if parts else ():
                    if number:
                        delta.update_incremental()
                        # A commit whose answer was lost is sent again, and then loses to itself.
                        if parts[0].name in "".join(self.files_of(table, delta)):
                            return len(rows)
                        if len(self._absent(table, delta, rows, checked.copy())) < len(rows):
                            break
                    # The commit lands only on the version whose keys were just checked.
                    if commit(delta, parts):
                        parts.clear()
                        tidy(self, table, delta.version() + 1)
                        return len(rows)
        return 0

    def _absent(self, table: Table, delta: DeltaTable, rows: pl.DataFrame, checked: set[str]) -> pl.DataFrame:
        """The rows whose keys are in none of the files that have not been `checked`, which then have."""
        unchecked = [file for file in self.files_of(table, delta) if file not in checked]
        nearby = self.scan(table, unchecked).filter(pl.col(table.key[0]).is_in(rows[table.key[0]].unique().implode()))
        try:
            present = nearby.select(table.key).unique().collect()
        except (OSError, pl.exceptions.ComputeError) as error:
            if set(unchecked) <= set(self.files(table)):
                raise damaged(f"Could not read the table {table.name}: {one_line(error)}") from error
            # A compaction with no grace period has merged a file away. The commit will lose, and check the new one.
            return rows
        checked.update(unchecked)
        return rows.join(present, table.key, "anti", maintain_order="left") if len(present) else rows

    def _check(self) -> None:
        self.volume.check_place()
        names = {entry.name for entry in self.root.iterdir()} - {"lost+found"} if self.root.is_dir() else set()
        if any(not name.startswith(".") for name in names) and not self.exists():
            if any(self.stamp(table) for table in TABLES):
                raise AffordexError(f"The store {self.root} has lost its folder `catalogue`. Restore it from a copy.")
            raise AffordexError(f"{self.root} holds other files and is not a store. Choose a new or empty folder.")
        version = _format_version(self, self.stamp(CATALOGUE))
        if version > FORMAT_VERSION:
            raise AffordexError(
                f"The store {self.root} has format version {version}, and this Affordex reads up to version "
                f"{FORMAT_VERSION}. Upgrade Affordex."
            )

    def create(self, table: Table) -> DeltaTable:
        if table is not CATALOGUE and not self.delta(CATALOGUE):
            self.create(CATALOGUE)
        # Under a new log, the old files would count as abandoned and be freed.
        if any(name.endswith(".parquet") for name in self.stored(table.name)) and not self.delta(table):
            raise damaged(f"The log of the table {table.name} is missing")
        with writing(self.root):
            self.volume.prepare(table.name)
            try:
                DeltaTable.create(
                    str(self.root / table.name),
                    pl.Schema({**table.schema, WRITTEN_AT: TIME}).to_arrow(),
                    mode="ignore",
                    description=json.dumps({"affordex_format": FORMAT_VERSION}),
                    configuration=LOG_SETTINGS,
                    storage_options=self.volume.delta_options(),
                    commit_properties=CommitProperties(max_commit_retries=0),
                )
            except CommitFailedError:
                # Losing the race to create it is as good as winning.
                if not self.delta(table):
                    raise
            return self._load(table)


@functools.lru_cache(8)
def _format_version(store: Store, stamp: object) -> int:
    catalogue = store.delta(CATALOGUE)
    return json.loads(catalogue.metadata().description)["affordex_format"] if catalogue else FORMAT_VERSION

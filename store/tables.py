"""A store is Delta tables, on disk or on S3. This is the one place that lists their files and commits to them."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import polars as pl
from deltalake import CommitProperties, DeltaTable
from deltalake.exceptions import CommitFailedError, TableNotFoundError

from ..domain.errors import AffordexError
from ..domain.places import is_remote, located
from .commits import commit, tries
from .disk import Disk
from .faults import Damaged, damaged, is_fault, one_line, writing
from .parts import WRITTEN_AT, Part, encoded
from .schemas import CATALOGUE, FORMAT_VERSION, TABLES, TIME, Table
from .upkeep import tidy

if TYPE_CHECKING:
    from .bucket import Bucket

DEFAULT_STORE = "affordex-store"
LOG_SETTINGS = {"delta.logRetentionDuration": "interval 2 days"}

Location = str | Path | None


@dataclass(frozen=True)
class Store:
    """Making one touches nothing. The folder and its tables appear with the first append."""

    root: Path

    @staticmethod
    def at(location: Location = None) -> "Store":
        """The store at `location`, else `AFFORDEX_STORE`, else `./affordex-store`. It need not exist yet."""
        store = Store(located(location or os.environ.get("AFFORDEX_STORE") or DEFAULT_STORE).expanduser().resolve())
        try:
            store._check()
        except OSError as error:
            raise AffordexError(f"Could not open the store {store.root}: {error.strerror}.") from None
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
        """The folder for what can be made again from the tables and photos, such as indexes. It is local."""
        return self.volume.derived

    @property
    def volume(self) -> "Disk | Bucket":
        if not is_remote(self.root):
            return Disk(self.root)
        from .bucket import Bucket, S3Path

        return Bucket(S3Path(self.root))

    def exists(self) -> bool:
        return (self.root / CATALOGUE.name).is_dir()

    def files(self, table: Table) -> list[str]:
        """The Parquet files of the table's latest commit."""
        return list(self.sizes(table))

    def sizes(self, table: Table) -> dict[str, int]:
        """Those files, each with its size in bytes as the log has it."""
        return _listed_files(self, table, self.stamp(table))

    def stamp(self, table: Table) -> object:
        """Changes with each commit to the table, and costs far less than opening it."""
        return self.volume.last_entry(f"{table.name}/_delta_log")

    def scan(
        self, table: Table, files: Sequence[str] | None = None, file_column: str | None = None, timed: bool = False
    ) -> pl.LazyFrame:
        """The table's rows, or those in some of its files. `file_column` adds each row's file, `timed` `written_at`."""
        files = self.files(table) if files is None else files
        schema = {**table.schema, **({WRITTEN_AT: TIME} if timed else {})}
        if not files:
            return pl.LazyFrame(schema={**schema, **({file_column: pl.String} if file_column else {})})
        return pl.scan_parquet(
            list(files),
            schema=schema,
            glob=False,
            hive_partitioning=False,
            include_file_paths=file_column,
            missing_columns="insert",
            extra_columns="ignore",
            **self.volume.scan_options(),
        )

    def append(self, table: Table, rows: pl.DataFrame) -> int:
        """Commits the rows whose keys are not there yet, even beside other writers, and counts them."""
        rows = rows.select(table.schema.names()).cast(table.schema)
        if not table.grouped:
            rows = rows.unique(table.key, keep="first", maintain_order=True)
        checked: set[str] = set()
        while len(rows):
            delta = self.delta(table) or self._create(table)
            rows = self._absent(table, delta, rows, checked)
            columns = [field.name for field in delta.schema().fields]
            timed = rows.with_columns(pl.lit(now(), TIME).alias(WRITTEN_AT)) if WRITTEN_AT in columns else rows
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

    @contextlib.contextmanager
    def staged(self, table: Table, rows: pl.DataFrame) -> Iterator[list[Part]]:
        """Puts any rows on disk as a file. Clear the list once it is committed; what stays in it is removed."""
        with writing(self.root):
            parts = []
            try:
                if len(rows):
                    part, content = encoded(table, rows)
                    parts.append(part)
                    self.volume.write(f"{table.name}/{part.name}", content)
                yield parts
            except BaseException as error:
                parts = parts if isinstance(error, Exception) else []
                raise
            finally:
                # A commit may land, and still raise or look lost.
                listed = "".join(self.files(table)) if parts else ""
                for part in parts:
                    if part.name not in listed:
                        self.remove(f"{table.name}/{part.name}")

    def read(self, file: str) -> bytes:
        return located(file).read_bytes()

    def stored(self, folder: str) -> dict[str, int]:
        """The size of each file under a folder of the store, listed or not, by its path within the store."""
        return self.volume.sizes(folder)

    def remove(self, name: str) -> None:
        """Removes a file or a folder, by its path within the store. It need not be there."""
        with writing(self.root):
            self.volume.remove(name)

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

    def delta(self, table: Table) -> DeltaTable | None:
        if not (self.root / table.name / "_delta_log").is_dir():
            return None
        try:
            return self._load(table)
        except TableNotFoundError:
            return None
        except BaseException as error:
            if not is_fault(error):
                raise
            what = f"Could not read the log of {self.root / table.name}: {one_line(error)}"
            raise Damaged(f"{what}. If it is damaged, restore that folder from a copy.") from error

    def files_of(self, table: Table, delta: DeltaTable) -> list[str]:
        names = (unquote(uri).rpartition("/")[2] for uri in delta.file_uris())
        return sorted(f"{self.root / table.name}/{name}" for name in names)

    def _create(self, table: Table) -> DeltaTable:
        if table is not CATALOGUE and not self.delta(CATALOGUE):
            self._create(CATALOGUE)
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

    def _load(self, table: Table) -> DeltaTable:
        return DeltaTable(str(self.root / table.name), storage_options=self.volume.delta_options())


@functools.lru_cache(64)
def _listed_files(store: Store, table: Table, stamp: object) -> dict[str, int]:
    if stamp is None or not (delta := store.delta(table)):
        return {}
    added = delta.get_add_actions()
    names, sizes = (added.column(name).to_pylist() for name in ("path", "size_bytes"))
    return {f"{store.root / table.name}/{unquote(name)}": size for name, size in sorted(zip(names, sizes, strict=True))}


@functools.lru_cache(8)
def _format_version(store: Store, stamp: object) -> int:
    catalogue = store.delta(CATALOGUE)
    return json.loads(catalogue.metadata().description)["affordex_format"] if catalogue else FORMAT_VERSION


def now() -> datetime:
    return datetime.now(UTC)

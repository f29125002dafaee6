"""Lists, reads and stages the files of a store's Delta tables, on disk or on S3."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import polars as pl
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError

from ..domain.places import as_url, is_remote, with_slashes
from ..storage.paths import read_bytes
from .disk import Disk
from .faults import Damaged, is_fault, one_line, writing
from .parts import WRITTEN_AT, Part, encoded
from .schemas import CATALOGUE, TIME, Table

if TYPE_CHECKING:
    from .bucket import Bucket


@dataclass(frozen=True)
class StoreFiles:
    root: Path

    @property
    def derived(self) -> Path:
        """The folder for what can be made again from the tables and photos, such as indexes. It is local."""
        return self.volume.derived

    @property
    def volume(self) -> "Disk | Bucket":
        if not is_remote(self.root):
            return Disk(self.root)
        from .bucket import Bucket

        return Bucket(as_url(self.root))

    def exists(self) -> bool:
        return (self.root / CATALOGUE.name).is_dir()

    def files(self, table: Table) -> list[str]:
        """The Parquet files of the table's latest commit."""
        return list(self.sizes(table))

    def sizes(self, table: Table) -> dict[str, int]:
        """Those files, each with its size in bytes as the log has it."""
        return {file: size for file, (size, _) in _listed_files(self, table, self.stamp(table)).items()}

    def merge_sizes(self, table: Table) -> dict[str, int]:
        """What each file counts for in choosing those to merge."""
        listed = _listed_files(self, table, self.stamp(table))
        return {file: max(size, (rows or 0) * table.row_bytes) for file, (size, rows) in listed.items()}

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
        return read_bytes(file)

    def stored(self, folder: str) -> dict[str, int]:
        """The size of each file under a folder of the store, listed or not, by its path within the store."""
        return self.volume.sizes(folder)

    def remove(self, name: str) -> None:
        """Removes a file or a folder, by its path within the store. It need not be there."""
        with writing(self.root):
            self.volume.remove(name)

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

    def folder_of(self, table: Table) -> str:
        """With forward slashes, as Polars reports the file of a row on every system."""
        return with_slashes(self.root / table.name)

    def files_of(self, table: Table, delta: DeltaTable) -> list[str]:
        names = (unquote(uri).rpartition("/")[2] for uri in delta.file_uris())
        return sorted(f"{self.folder_of(table)}/{name}" for name in names)

    def _load(self, table: Table) -> DeltaTable:
        return DeltaTable(str(self.root / table.name), storage_options=self.volume.delta_options())


@functools.lru_cache(64)
def _listed_files(store: StoreFiles, table: Table, stamp: object) -> dict[str, tuple[int, int | None]]:
    """The bytes and rows of each."""
    if stamp is None or not (delta := store.delta(table)):
        return {}
    added, folder = delta.get_add_actions(), store.folder_of(table)
    files = zip(*(added.column(name).to_pylist() for name in ("path", "size_bytes", "num_records")), strict=True)
    return {f"{folder}/{unquote(name)}": (size, rows) for name, size, rows in sorted(files)}

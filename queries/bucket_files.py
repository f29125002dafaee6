"""Lets DuckDB read the parts that it needs of files on S3. Its own extension for that is a download."""

import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from duckdb import DuckDBPyConnection
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from ..storage import s3
from ..store.schemas import Table
from ..store.tables import Store

KEPT_BYTES = 256 << 10
KEPT_READS = 256


class BucketFiles(AbstractFileSystem):
    """Has only the files that a store's logs list, with their sizes. Those never change."""

    protocol = "s3"
    cachable = False

    def __init__(self, sizes: Mapping[str, int]) -> None:
        super().__init__()
        self._sizes = {self._strip_protocol(file): size for file, size in sizes.items()}

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        name = self._strip_protocol(path)
        if name not in self._sizes:
            raise FileNotFoundError(f"{path} is not a file of the store's tables")
        return {"name": name, "size": self._sizes[name], "type": "file"}

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return [path] if self.exists(path) else []

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, mode: str = "rb", *_: Any, **__: Any) -> AbstractBufferedFile:  # pyright: ignore[reportIncompatibleMethodOverride]
        if mode != "rb":
            raise OSError("SQL cannot write to S3. Write a local file, and copy that.")
        return _File(self, path, cache_type="none")


def attach(connection: DuckDBPyConnection, store: Store, tables: Sequence[Table]) -> list[dict[str, int]]:
    """Each table's files, which the connection can then read. The logs are read side by side, as S3 is far away."""
    with ThreadPoolExecutor(len(tables)) as pool:
        listed = list(pool.map(store.sizes, tables))
    connection.register_filesystem(BucketFiles({file: size for sizes in listed for file, size in sizes.items()}))
    return listed


class _File(AbstractBufferedFile):
    def _fetch_range(self, start: int, end: int) -> bytes:
        if self.size <= KEPT_BYTES:
            return _read_kept(self.path, 0, self.size)[start:end]
        # Each new connection reads the same footers.
        return (_read_kept if end - start <= KEPT_BYTES else _read)(self.path, start, end)


def _read(name: str, start: int, end: int) -> bytes:
    return s3.read(f"s3://{name}", start, end)


_read_kept = functools.lru_cache(KEPT_READS)(_read)

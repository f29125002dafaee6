"""A DuckDB connection over a store's current commits."""

import functools
import re
import tempfile
import uuid
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl

from ..domain.errors import AffordexError
from ..domain.places import is_remote
from ..store.schemas import TABLES, Table
from ..store.tables import Location, Store

VIEWS = [
    f"views/{name}" for name in ("catalogue", "photos", "enrolments", "labels", "features", "runs", "marks", "metrics")
]


def connect(store: Location | Store = None) -> duckdb.DuckDBPyConnection:
    """A connection with the store's views. It shows the store as it is now; connect again to see later commits."""
    store = store if isinstance(store, Store) else Store.open(store)
    spill = Path(tempfile.gettempdir(), f"affordex-{uuid.uuid4().hex}")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    connection.execute("set enable_progress_bar = false; set parquet_metadata_cache = true")
    connection.execute("create schema stored; create schema steps")
    if is_remote(store.root):
        from .bucket_files import attach

        listed = attach(connection, store, TABLES)
    else:
        listed = map(store.sizes, TABLES)
    for table, sizes in zip(TABLES, listed, strict=True):
        _expose(connection, table, list(sizes))
    for name in VIEWS:
        connection.execute(statement(name))
    return connection


def fetch(connection: duckdb.DuckDBPyConnection, query: str, /, **parameters: object) -> pl.DataFrame:
    """The rows of the query in `<query>.sql`. A frame among the parameters becomes a table of that name."""
    frames = {name: value for name, value in parameters.items() if isinstance(value, pl.DataFrame)}
    for name, frame in frames.items():
        connection.register(name, frame.to_arrow())
    values = {name: value for name, value in parameters.items() if name not in frames}
    try:
        return pl.DataFrame(connection.sql(statement(query), params=values).to_arrow_table())
    except duckdb.Error as error:
        if (message := message_of(error)) == str(error):
            raise
        raise AffordexError(message) from None


def message_of(error: Exception) -> str:
    """DuckDB passes on a fault in reading S3 as the text of a traceback."""
    raised = re.search(r"Traceback \(most recent .*?^[\w.]+Error: (.*)", str(error), re.DOTALL | re.MULTILINE)
    return raised[1].strip() if raised else str(error)


@functools.cache
def statement(name: str) -> str:
    return files("affordex.queries").joinpath(f"{name}.sql").read_text("utf-8")


def _expose(connection: duckdb.DuckDBPyConnection, table: Table, paths: list[str]) -> None:
    if paths:
        # A view cannot hold parameters, and DuckDB reads each path as a glob.
        literals = ", ".join("'" + re.sub(r"[*?\[]", r"[\g<0>]", path).replace("'", "''") + "'" for path in paths)
        source = f"read_parquet([{literals}], hive_partitioning = false)"
        connection.execute(f"create view stored.{table.name} as from {source}")
    else:
        connection.from_arrow(table.schema.to_arrow().empty_table()).create(f"stored.{table.name}")

"""A store's views as they were at an earlier time."""

from datetime import UTC, datetime

from duckdb import DuckDBPyConnection

from ..domain.errors import AffordexError
from ..store.parts import WRITTEN_AT
from ..store.schemas import TABLES
from ..store.tables import Store
from .connection import bare_connection, create_views


def connect_as_of(store: Store, time: datetime) -> DuckDBPyConnection:
    """Each row records when it was written, so this needs no old file, and shows no row that was forgotten since."""
    connection = bare_connection(store, TABLES)
    connection.execute("attach ':memory:' as past; use past; create schema stored; create schema steps")
    # A view cannot hold parameters.
    moment = f"timestamptz '{time.astimezone(UTC).isoformat()}'"
    for table in TABLES:
        source = f"memory.stored.{table.name}"
        timed = WRITTEN_AT in connection.sql(f"from {source}").columns
        if not timed and store.files(table):
            raise AffordexError(f"The table {table.name} has no column {WRITTEN_AT}, so its past is not known.")
        where = f"where {WRITTEN_AT} is null or {WRITTEN_AT} <= {moment}" if timed else ""
        connection.execute(f"create view stored.{table.name} as from {source} {where}")
    create_views(connection)
    return connection

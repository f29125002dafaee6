"""Runs a user's SQL over a store's views."""

from collections.abc import Iterator

import duckdb
import polars as pl

from ..domain.errors import AffordexError, UsageError
from ..domain.times import Time, parse_time
from ..queries import connect
from ..queries.connection import message_of
from ..queries.history import connect_as_of
from ..store.tables import Location, Store
from .damage import reading

ROWS_AT_ONCE = 20_000
CHANGES = ("CREATE", "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "ALTER", "DROP")


def sql(query: str, store: Location = None, as_of: Time | None = None) -> pl.DataFrame:
    """The rows of a query over the store's views, as they are or as they were at a time."""
    return pl.concat(sql_pieces(query, store, as_of))


def sql_pieces(query: str, store: Location = None, as_of: Time | None = None) -> Iterator[pl.DataFrame]:
    """The result in pieces, so that it may be larger than memory. There is always one, perhaps without rows."""
    time = None if as_of is None else parse_time(as_of, Store.at(store).now())
    try:
        with reading(store):
            connection = connect_as_of(Store.open(store), time) if time else connect(store)
            _require_one_result([statement.type.name for statement in connection.extract_statements(query)])
            reader = connection.sql(query).to_arrow_reader(ROWS_AT_ONCE)
            empty = True
            for batch in reader:
                empty = False
                yield pl.DataFrame(batch)
            if empty:
                yield pl.DataFrame(reader.schema.empty_table())
    # An error in a later piece comes through Arrow, as an OSError.
    except (duckdb.Error, OSError) as error:
        raise AffordexError(message_of(error)) from None


def _require_one_result(kinds: list[str]) -> None:
    """Refuses statements whose rows would not be shown, or whose changes would end unseen with the connection."""
    if not kinds:
        raise UsageError("The query is empty. Try: affordex sql 'show tables'")
    if "SELECT" in kinds[:-1]:
        raise UsageError("Only the last statement's rows are shown. Run one query at a time.")
    if kinds[-1] in CHANGES and "ATTACH" not in kinds:
        raise UsageError(
            "SQL cannot change the store, and a table or view that it makes ends with the command. "
            "Query it in the same command, or save rows with: copy (QUERY) to 'rows.parquet'"
        )

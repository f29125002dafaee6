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


def sql(query: str, store: Location = None, as_of: Time | None = None) -> Iterator[pl.DataFrame]:
    """The result in pieces, so that it may be larger than memory. There is always one, perhaps without rows."""
    time = None if as_of is None else parse_time(as_of, Store.at(store).now())
    try:
        with reading(store):
            connection = connect_as_of(Store.open(store), time) if time else connect(store)
            if not connection.extract_statements(query):
                raise UsageError("The query is empty. Try: affordex sql 'show tables'")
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

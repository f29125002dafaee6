"""Keeps the user's own columns about photos, a cell a row."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import polars as pl

from ...store.schemas import METADATA
from ...store.tables import Store
from .photo_rows import PhotoRow
from .user_tables import Frame, UserTable, photos_named, read_table

BUILT_IN = (
    *("dataset", "photo_id", "file_name", "path", "width", "height", "added_at"),
    *("taken_at", "taken_on", "camera", "gps_latitude", "gps_longitude"),
)
"""The columns of the view `metadata` that are not the user's."""
CELL = ["photo_id", "name"]
_DAY, _TIME, _WHOLE = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?", r"-?(0|[1-9]\d{0,17})"
SPELLED = {
    "boolean": "(?i:true|false)",
    # A number with a leading zero is a code, and stays text.
    "bigint": _WHOLE,
    "double": rf"{_WHOLE}(\.\d+([eE][+-]?\d+)?|[eE][+-]\d+)?",
    "date": _DAY,
    "timestamp": f"{_DAY}({_TIME})?",
    "timestamptz": rf"{_DAY}{_TIME}(Z|[+-]\d\d(:?\d\d)?)",
}
"""How the cells of each SQL type look as text."""


def read_metadata(source: str | Path | Frame, entries: Sequence[PhotoRow]) -> pl.DataFrame:
    """photo_id, name, type and value of each cell. What does not fit the dataset's `entries` is refused."""
    table = read_table(source)
    if table.rows.is_empty():
        raise table.error("there are no rows.")
    named = photos_named(table, entries)
    key, ids = next(iter(named.items()))
    table.refuse(~ids.is_first_distinct(), lambda row: f"an earlier row is about {row[key]!r} too. Keep one.")
    columns = [each for each in table.rows if not (each.name in named and named[each.name].equals(ids))]
    if clashing := [each.name for each in columns if each.name in BUILT_IN]:
        raise table.error(f"every photo has a column {clashing[0]!r} already. Rename yours, or leave it out.")
    if not columns:
        raise table.error("there is no column besides the photo's name.")
    cells = []
    for column in columns:
        kind, values = _as_text(table, column)
        cells.append(pl.select(photo_id=ids, name=pl.lit(column.name), type=pl.lit(kind), value=values))
    return pl.concat(cells).explode("photo_id")


def keep_metadata(store: Store, dataset: str, cells: pl.DataFrame) -> None:
    """Commits the cells that differ from what the store has, at once."""
    while True:
        stored = METADATA.latest(store.scan(METADATA).filter(dataset=dataset)).collect()
        both = cells.join(stored.select(*CELL, "revision", was="value", was_type="type"), CELL, "left")
        retyped = pl.col("value").is_not_null() & (pl.col("type") != pl.col("was_type"))
        new = both.filter(pl.col("value").ne_missing(pl.col("was")) | retyped)
        new = new.with_columns(pl.col("revision").fill_null(0) + 1, dataset=pl.lit(dataset))
        if store.append(METADATA, new) == len(new):
            return


def _as_text(table: UserTable, column: pl.Series) -> tuple[str, pl.Series]:
    """The column's SQL type, and its values. A CSV file has no types, so there the values tell."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
        raise table.error(f"the column {column.name!r} holds {dtype}. Give text, numbers, times or true and false.")
    values = (column.fill_nan(None) if dtype.is_float() else column).cast(pl.String)
    if dtype.is_float():
        return "double", values
    if table.lines is not None or not (dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum)):
        cells = values.drop_nulls().unique().alias("cell")
        for kind, pattern in SPELLED.items():
            if cells.str.contains(f"^({pattern})$").all() and _all_cast(cells, kind):
                return kind, values
    return "varchar", values


def _all_cast(cells: pl.Series, kind: str) -> bool:
    """30 February looks like a date, and would fail every query on its column."""
    with duckdb.connect() as connection:
        return (
            not connection.from_arrow(cells.to_frame().to_arrow()).filter(f"try_cast(cell as {kind}) is null").shape[0]
        )

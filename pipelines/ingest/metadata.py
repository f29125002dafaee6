"""Keeps the user's own columns about photos, a cell a row."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import duckdb
import polars as pl

from ...store.schemas import METADATA
from ...store.tables import Store
from .photo_rows import PhotoRow
from .user_tables import Frame, UserTable, photos_named, read_table, with_decimal_points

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
NO_VALUE = r"(?i)^(na|n/a|nan|nat|null|none|#n/a|#[\w/]+[!?])$"
"""As R, pandas and spreadsheets write it. In a column of text it is text."""
GROUPED = r"^-?[1-9]\d{0,2}\.\d{3}$"
LOCAL_DAYS = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%Y")
LOCAL_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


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
    if table.lines is not None and any(not with_decimal_points(each).equals(each) for each in columns):
        cause = "beside decimal commas, a number such as 1.200 may mean two things. Write it without the point."
        table.refuse(pl.any_horizontal(pl.col(each.name).str.contains(GROUPED) for each in columns), lambda _: cause)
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
        plain = _iso_times(table, with_decimal_points(values.set(values.str.contains(NO_VALUE).fill_null(False), None)))
        cells = plain.drop_nulls().unique().alias("cell")
        for kind, pattern in SPELLED.items():
            if len(cells) and cells.str.contains(f"^({pattern})$").all() and _all_cast(cells, kind):
                return kind, plain
    return "varchar", values


def _iso_times(table: UserTable, cells: pl.Series) -> pl.Series:
    """Spreadsheets write dates by the locale, which would compare as text. Other cells stay as they are."""
    if not cells.str.contains(r"^\d{4}/\d|^\d\d?[./ -]\w+[./ -]\d{4}\b").all():
        return cells
    readings = []
    for day, time in product(LOCAL_DAYS, LOCAL_TIMES):
        times = cells.str.to_datetime(day + time, strict=False)
        if times.count() == cells.count():
            readings.append(times.dt.to_string("%F %T" if time else "%F"))
    for other in readings[1:]:
        cause = "{!r} may have the day or the month first. Write dates as 2026-03-21."
        table.refuse(other != readings[0], lambda row, cause=cause: cause.format(row[cells.name]))
    return readings[0] if readings else cells


def _all_cast(cells: pl.Series, kind: str) -> bool:
    """30 February looks like a date, and would fail every query on its column."""
    with duckdb.connect() as connection:
        return (
            not connection.from_arrow(cells.to_frame().to_arrow()).filter(f"try_cast(cell as {kind}) is null").shape[0]
        )

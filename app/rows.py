"""Prints a query's rows as a table, CSV or JSON, piece by piece."""

import sys
from collections.abc import Callable, Iterator

import msgspec
import polars as pl
import polars.selectors as cs

from .terminal import say, show_table

TABLE_ROWS = 1000


def print_table(pieces: Iterator[pl.DataFrame]) -> None:
    rows, columns = [], []
    for piece in pieces:
        rows, columns = rows + piece.head(TABLE_ROWS + 1).rows(), piece.columns
        if len(rows) > TABLE_ROWS:
            say(f"Showing the first {TABLE_ROWS:,} rows. For all of them, use --format csv or json.")
            break
    show_table(columns, rows[:TABLE_ROWS])


def print_csv(pieces: Iterator[pl.DataFrame]) -> None:
    for number, piece in enumerate(pieces):
        # A spreadsheet would run text that starts as a formula does.
        piece = piece.with_columns(cs.string().str.replace(r"^[=+\-@\t\r]", "'$0"), cs.binary().bin.encode("hex"))
        nested = piece.select(cs.nested())
        piece = piece.with_columns(pl.Series(column.name, _as_json(column), pl.String) for column in nested)
        sys.stdout.write(piece.write_csv(include_header=number == 0))


def print_json(pieces: Iterator[pl.DataFrame]) -> None:
    encoder, before = msgspec.json.Encoder(decimal_format="number"), "[\n"
    for piece in pieces:
        for row in piece.with_columns(cs.binary().bin.encode("hex")).iter_rows(named=True):
            sys.stdout.write(before + encoder.encode(row).decode())
            before = ",\n"
    print("\n]" if before == ",\n" else "[]")


def _as_json(column: pl.Series) -> list[str | None]:
    return [None if value is None else msgspec.json.encode(value).decode() for value in column.to_list()]


PRINTERS: dict[str, Callable[[Iterator[pl.DataFrame]], None]] = {
    "table": print_table,
    "csv": print_csv,
    "json": print_json,
}

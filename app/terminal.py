"""Shows tables on standard output, and messages on standard error. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import polars as pl

CONTROL_CHARACTERS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
LIST_ITEMS = 8
UNLIMITED = 100_000


def say(message: str) -> None:
    print(message.translate(CONTROL_CHARACTERS), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith(('x', 'ch')) else 's'}"


def short_path(path: str) -> str:
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        if Path(path).is_relative_to(base):
            return f"{prefix}{Path(path).relative_to(base)}"
    return path


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(columns):
        numbers = any(type(row[place]) in (int, float) for row in rows)
        table.add_column(Text(name), justify="right" if numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    # Into a pipe or a file, a row stays on one line.
    console = Console(width=None if sys.stdout.isatty() else UNLIMITED)
    if title:
        console.print(Text(_cell(title), "bold"))
    console.print(table)


def show_frame(frame: "pl.DataFrame", title: str | None = None) -> None:
    show_table(frame.columns, frame.iter_rows(), title)


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2e}"
        case datetime():
            return value.astimezone().strftime("%Y-%m-%d %H:%M:%S")
        case bytes():
            return value[:LIST_ITEMS].hex() + ("..." if len(value) > LIST_ITEMS else "")
        case list():
            rest = [f"... ({len(value)} in all)"] if len(value) > LIST_ITEMS else []
            return ", ".join([*map(_cell, value[:LIST_ITEMS]), *rest])
        case _:
            return str(value).translate(CONTROL_CHARACTERS)

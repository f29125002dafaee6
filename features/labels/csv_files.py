"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from ...domain.errors import AffordexError
from .places import error_at, read_text, task_at

LINE = "line {line}"
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_FORMULA = r"'*[=+\-@\t\r]"


def read_csv(
    path: Path,
    *layouts: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    others: bool = False,
) -> pl.DataFrame:
    """The named columns as text, null where empty or absent, and each row's `line`. Empty rows are left out.

    The header is the first row that names all the columns of a layout, which also tells the delimiter. The columns of
    the first such layout are returned, with the optional ones. With `others`, so is each other one, as `other:NAME`.
    """
    text = read_text(path)
    if not text or text.isspace():
        raise AffordexError(f"{path} is empty.")
    delimiter, header_line, header, required = _find_header(text, layouts, aliases or {}, path)
    if others:
        # One without a name goes by its number, from 1.
        names = (name or place for place, name in enumerate(header, 1))
        header = [str(name) if name in (*required, *optional) else f"other:{name}" for name in names]
    wanted = [name for name in dict.fromkeys((*required, *optional, *(header if others else ()))) if name in header]
    for name in wanted:
        if header.count(name) > 1:
            raise error_at(
                path, f"line {header_line}", f"two columns are named {name.removeprefix('other:')!r}. Rename one."
            )
    columns: dict[str, list[str]] = {name: [] for name in wanted}
    fills = [(columns[name].append, header.index(name)) for name in wanted]
    lines, width = [], len(header)
    for line, row in _rows(text, delimiter, path):
        if line <= header_line or not "".join(row).strip():
            continue
        if "".join(row[width:]).strip():
            cause = f"{len(row)} values under {width} columns. Put a value that contains {delimiter!r} in quotes."
            raise error_at(path, f"line {line}", cause)
        row += [""] * (width - len(row))
        lines.append(line)
        for fill, position in fills:
            fill(row[position])
    cells = pl.all().str.strip_chars().str.replace(f"^'({_FORMULA})", "${1}").replace("", None)
    return (
        pl.DataFrame(columns, schema=dict.fromkeys(wanted, pl.String))
        .select(cells)
        .with_columns(pl.Series("line", lines, pl.Int64))
        .with_columns(pl.lit(None, pl.String).alias(name) for name in optional if name not in header)
    )


def task_column(rows: pl.DataFrame, column: str, path: Path) -> pl.Series:
    """`task_name` of each cell of a column that `read_csv` returned."""
    spellings = rows.select(pl.col(column).fill_null(""), "line").unique(column, keep="first", maintain_order=True)
    names = {text: task_at(text, path, f"line {line}, column {column!r}") for text, line in spellings.iter_rows()}
    return rows[column].replace(names)


def as_text(cells: pl.Expr) -> pl.Expr:
    """Puts an apostrophe before what a spreadsheet would run as a formula. `read_csv` takes it off."""
    return cells.str.replace(f"^({_FORMULA})", "'${1}")


def _rows(text: str, delimiter: str, path: Path, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise error_at(path, f"line {line}", f"{error}. Look for a stray quotation mark.") from None


def _find_header(
    text: str, layouts: Sequence[Sequence[str]], aliases: Mapping[str, str], path: Path
) -> tuple[str, int, list[str], Sequence[str]]:
    def column_names(row: list[str]) -> list[str]:
        names = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in row]
        return [name if aliases.get(name) in names else aliases.get(name, name) for name in names]

    candidates = [
        (delimiter, line, column_names(row), layout)
        for delimiter in _DELIMITERS
        for line, row in islice(_rows(text[:100_000], delimiter, path, strict=False), _HEADER_WITHIN)
        for layout in layouts
    ]
    delimiter, line, header, required = max(
        candidates, key=lambda row: (len(set(row[3]) & set(row[2])), any(row[2]), -row[1])
    )
    if missing := [name for name in required if name not in header]:
        cause = f"no column is named {' or '.join(map(repr, missing))}. The header must name {', '.join(required)}."
        raise error_at(path, f"line {line}", cause)
    return delimiter, line, header, required

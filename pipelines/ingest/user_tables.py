"""A user's rows about photos: a frame, or a Parquet or CSV file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from ...domain.errors import AffordexError, UsageError
from ...features.labels.assembly import tidy_path
from ...features.labels.csv_files import read_csv
from ...features.labels.places import accessing, opening
from .photo_rows import PhotoRow
from .result_photos import by_file_name

PHOTO_KEYS = ("photo_id", "path", "file_name", "image_id")
"""The columns that can name a photo, the surest first."""
SPELLINGS = dict.fromkeys(("file", "filename", "image", "image_name"), "file_name") | {"image_path": "path"}


class Frame(Protocol):
    """Of Polars, pandas, Arrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@dataclass(frozen=True)
class UserTable:
    name: str
    rows: pl.DataFrame
    """The columns' names are in lower case, with underscores."""
    lines: pl.Series | None = None
    """Of a CSV file, whose cells are all text: where each row stands."""

    def error(self, cause: str) -> AffordexError:
        return AffordexError(f"{self.name}: {cause}")

    def refuse(self, wrong: pl.Expr | pl.Series, cause: Callable[[dict[str, Any]], str]) -> None:
        """Raises for the first row that is `wrong`."""
        found = self.rows.select(pl.arg_where(wrong)).to_series()
        if len(found):
            place = f"row {found[0] + 1}" if self.lines is None else f"line {self.lines[found[0]]}"
            more = f" The same goes for {len(found) - 1:,} more." if len(found) > 1 else ""
            raise AffordexError(f"{self.name}, {place}: {cause(self.rows.row(found[0], named=True))}{more}")

    def with_columns(self, *columns: pl.Expr | pl.Series, **named: Any) -> "UserTable":
        return replace(self, rows=self.rows.with_columns(*columns, **named))


def read_table(
    source: str | Path | Frame, required: Sequence[str] = (), spellings: Mapping[str, str] = SPELLINGS
) -> UserTable:
    """It must have the `required` columns, and one of `PHOTO_KEYS`. `spellings` has other names for columns."""
    if not isinstance(source, str | Path):
        if not hasattr(source, "__arrow_c_stream__"):
            raise UsageError(f"Give a frame or the path of a file, not a {type(source).__name__}.")
        table = UserTable("The frame", pl.DataFrame(source))  # pyright: ignore[reportArgumentType]
    elif opening(path := Path(source).expanduser()).startswith(b"PAR1"):
        with accessing(path), path.open("rb") as file:
            try:
                table = UserTable(str(path), pl.read_parquet(file))
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise AffordexError(f"{path} is no whole Parquet file: {error}.") from None
    else:
        layouts = ([key, *required] for key in ("file_name", *PHOTO_KEYS))
        rows = read_csv(path, *layouts, aliases=spellings, others=True)
        # A column without a name comes under its number.
        unnamed = [each.name for each in rows if re.fullmatch(r"other:\d\d?", each.name) and not each.count()]
        table = UserTable(
            str(path), rows.drop("line", *unnamed).rename(lambda name: name.removeprefix("other:")), rows["line"]
        )
    names = [re.sub(r"[\W_]+", "_", name.lower()).strip("_") for name in table.rows.columns]
    names = [name if spellings.get(name) in names else spellings.get(name, name) for name in names]
    for place, name in enumerate(names):
        if not name or name.isdecimal():
            raise table.error(f"the column {table.rows.columns[place]!r} needs a name with a letter in it.")
        if name in names[:place]:
            raise table.error(f"two columns are named {name!r}. Rename one.")
    if missing := [name for name in required if name not in names]:
        raise table.error(f"no column is named {missing[0]!r}. It has {', '.join(names)}.")
    if not set(names) & set(PHOTO_KEYS):
        raise table.error(f"no column names the photo. Add one of {', '.join(PHOTO_KEYS)}.")
    return replace(table, rows=pl.DataFrame([each.alias(name) for each, name in zip(table.rows, names, strict=True)]))


def with_decimal_points(cells: pl.Series) -> pl.Series:
    """In place of decimal commas, unless those may mark thousands."""
    return cells.str.replace(r"^(-?(?:0|\d{4,})),(\d+)$|^(-?\d+),(\d\d?|\d{4,})$", "$1$3.$2$4")


def photos_named(table: UserTable, entries: Sequence[PhotoRow]) -> dict[str, pl.Series]:
    """For each column that names a photo of the dataset in every row, the surest first: each row's `photo_id`s.

    Only an `image_id` can have several, since files may have the same bytes. A surer column is passed over where it
    is empty or ambiguous, and so are ids and paths of which none is known, as in another store's export.
    """
    found = {key: _photo_ids(table, key, entries) for key in PHOTO_KEYS if key in table.rows.columns}
    whole = {key: ids for key, ids in found.items() if (ids.list.len() == 1).all() or _are_copies(key, ids, entries)}

    def refuse_unknown(key: str, among: pl.Expr) -> None:
        unknown = among & pl.lit(found[key].list.len() == 0)
        table.refuse(unknown, lambda row: f"the dataset has no photo with the {key} {row[key] or ''!r}.")

    for key in takewhile(lambda key: key not in whole, found):
        if key == "file_name" or (found[key].list.len() > 0).any():
            refuse_unknown(key, pl.col(key).is_not_null())
    if not whole:
        key = max(found, key=lambda key: (found[key].list.len() > 0).sum())
        refuse_unknown(key, pl.lit(True))
        several = found[key].list.len() > 1
        table.refuse(several, lambda row: f"the {key} {row[key]!r} fits several photos. Give each row's path.")
    return whole


def _are_copies(key: str, ids: pl.Series, entries: Sequence[PhotoRow]) -> bool:
    images = {entry.photo_id: entry.image_id or entry.photo_id for entry in entries}
    return key == "image_id" and all(len({images[id_] for id_ in some}) == 1 for some in ids.unique().to_list())


def _photo_ids(table: UserTable, key: str, entries: Sequence[PhotoRow]) -> pl.Series:
    if table.rows[key].dtype.is_nested():
        raise table.error(f"the column {key!r} must hold text.")
    cells = table.rows.select(pl.col(key).cast(pl.String).fill_null(""))
    if key in ("path", "file_name"):
        cells = cells.select(tidy_path(pl.col(key)).alias(key))
        names = cells[key].unique().to_list()
        candidates = by_file_name([("", name) for name in names], entries)
        known = [(name, entry.photo_id) for name, some in zip(names, candidates, strict=True) for entry in some]
    else:
        own = (lambda each: [each.photo_id]) if key == "photo_id" else (lambda each: [each.image_id, each.source_id])
        known = [(name, entry.photo_id) for entry in entries for name in own(entry)]
    ids = pl.DataFrame(known, {key: pl.String, "ids": pl.String}, orient="row").group_by(key).agg("ids")
    return cells.join(ids, key, "left", maintain_order="left")["ids"].fill_null([])

"""Reads predictions that come as rows with named columns, and finds the store's boxes that they name."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from ...domain.boxes import COORDINATES
from ...domain.errors import AffordexError
from ...domain.tasks import task_name
from ...features.labels.fractions import are_fractions, scaled
from ...queries.connection import connect, fetch
from ...store.catalogue import Dataset, Run, listed
from .photo_rows import PhotoRows
from .user_tables import SPELLINGS, UserTable, photos_named, with_decimal_points

REQUIRED = ("task", "score")
PREDICTION_SPELLINGS = SPELLINGS | {"preferred": "selected"}
"""As in the CSV file that `export` writes."""
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
BOX = ["photo_id", "box_id"]


def table_predictions(table: UserTable, photos: PhotoRows) -> pl.DataFrame:
    """task, photo_id, box_id, x, y, w, h, class, score and selected. A row without a box and a score is left out."""
    given = set(table.rows.columns)
    if not ("box_id" in given or given >= set(COORDINATES)):
        raise table.error("no column says which box is meant. Add box_id, or x, y, w and h.")
    numbers = [_numbers(table, name, pl.Float64()) for name in (*COORDINATES, "score")]
    table = table.with_columns(
        *numbers, _numbers(table, "box_id", pl.Int64()), _flags(table), known_tasks(table, photos)
    )
    sides = pl.sum_horizontal(pl.col(COORDINATES).is_not_null())
    has_box = (sides > 0) | pl.col("box_id").is_not_null()
    table.refuse(sides.is_between(1, 3), lambda _: "give all of x, y, w and h.")
    table.refuse((pl.col("w") < 0) | (pl.col("h") < 0), lambda _: "the box has a negative width or height.")
    table.refuse(has_box != pl.col("score").is_not_null(), lambda _: "a prediction needs both a box and a score.")
    table.refuse(has_box & pl.col("selected").is_null() & ("selected" in given), lambda _: "selected is empty.")

    key, ids = next(iter(photos_named(table, photos.listed()).items()))
    table = table.with_columns(
        pl.col("class").cast(pl.String) if "class" in given else pl.lit(None, pl.String).alias("class")
    )
    rows = table.rows.select("task", "box_id", *COORDINATES, "class", "score", "selected", photo_id=ids)
    rows = rows.with_row_index("row").drop_nulls("score").explode("photo_id")
    if are_fractions(rows):
        sizes = [(entry.photo_id, entry.file_name, entry.width, entry.height) for entry in photos.listed()]
        sized = pl.DataFrame(
            sizes, ["photo_id", "file_name", "width", "height"], orient="row", infer_schema_length=None
        )
        rows = scaled(rows.join(sized, "photo_id", maintain_order="left"), Path(table.name)).select(rows.columns)
    return with_stored_boxes(rows, photos, table, own_ids=key == "photo_id")


def with_stored_boxes(rows: pl.DataFrame, photos: PhotoRows, source: UserTable, own_ids: bool) -> pl.DataFrame:
    """Fills in the place and class of each `box_id`, and refuses one that is unknown or repeated.

    `rows` have their `row` in `source`. Unless they have the store's `own_ids`, they may be another store's export.
    """
    if not rows["box_id"].count():
        return rows
    wanted = rows.select(BOX).drop_nulls().unique()
    known = fetch(connect(photos.store), "ingest/named_boxes", dataset=photos.dataset, wanted=wanted)
    if known.is_empty() and not own_ids and not rows["x"].has_nulls():
        return rows.with_columns(box_id=pl.lit(None, pl.Int64))

    def refuse(wrong: pl.DataFrame, cause: str) -> None:
        source.refuse(
            pl.int_range(pl.len()).is_in(wrong["row"].cast(pl.Int64).implode()), lambda row: cause.format(row["box_id"])
        )

    named = rows.drop_nulls("box_id")
    refuse(named.join(known, BOX, "anti"), "its photo has no box with the box_id {}.")
    refuse(
        named.filter(~pl.struct("task", *BOX).is_first_distinct()), "an earlier row scores the box {} for this task."
    )
    filled = (pl.coalesce(name, f"{name}_stored") for name in (*COORDINATES, "class"))
    return (
        rows.join(known, BOX, "left", suffix="_stored", maintain_order="left").with_columns(filled).select(rows.columns)
    )


def _numbers(table: UserTable, name: str, dtype: pl.DataType) -> pl.Series:
    if name not in table.rows.columns:
        return pl.Series(name, dtype=dtype).extend_constant(None, len(table.rows))
    cells = table.rows[name]
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Null)):
        raise table.error(f"the column {name!r} holds {cells.dtype}, and not one number a row.")
    if cells.dtype == pl.String:
        cells = with_decimal_points(cells).str.strip_suffix(".0")
    numbers = cells.cast(dtype, strict=False)
    wrong = cells.is_not_null() & ~numbers.is_finite().fill_null(False)
    table.refuse(
        wrong, lambda row: f"the {name} {row[name]!r} is not a {'finite' if dtype.is_float() else 'whole'} number."
    )
    return numbers


def _flags(table: UserTable) -> pl.Series:
    if "selected" not in table.rows.columns or table.rows["selected"].dtype.is_nested():
        return pl.Series("selected", dtype=pl.Boolean).extend_constant(None, len(table.rows))
    words = table.rows["selected"].cast(pl.String).str.to_lowercase().str.strip_suffix(".0")
    table.refuse(~words.is_in(list(FLAGS)), lambda row: f"selected is {row['selected']!r}, and neither true nor false.")
    return words.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)


def known_tasks(table: UserTable, photos: PhotoRows) -> pl.Series:
    """A task that no label judges may be one that a run was asked. Any other is a mistake."""
    own = listed(photos.store, Dataset)[photos.dataset].tasks
    known = {*own, *(task for run in listed(photos.store, Run).entries.values() for task in run.wording)}
    if table.rows["task"].dtype.is_nested():
        raise table.error("the column 'task' must hold one task a row.")
    texts, names = table.rows["task"].cast(pl.String), {}
    for text in texts.drop_nulls().unique():
        with suppress(AffordexError):
            names[text] = task_name(text)
    tasks = texts.replace_strict(names, default=None, return_dtype=pl.String)
    table.refuse(texts.is_null(), lambda _: "the task is missing.")
    some = ", ".join(sorted(own)[:20]) + (", ..." if len(own) > 20 else "")
    table.refuse(
        ~tasks.is_in(list(known)).fill_null(False),
        lambda row: f"the dataset has no task {row['task']!r}. It has {some}.",
    )
    return tasks

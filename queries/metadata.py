"""Photo metadata as a frame, and filters on it."""

import functools
from collections.abc import Collection, Mapping

import duckdb
import polars as pl

from ..domain.errors import AffordexError, UsageError, unknown
from ..store.catalogue import Dataset, listed
from ..store.forgetting import among
from ..store.schemas import CATALOGUE, EXIF, METADATA, PHOTOS
from ..store.tables import Store
from .connection import bare_connection, define, metadata_query, statement

Filter = str | Mapping[str, Collection[object]]
"""A SQL condition on the view `metadata`, or columns with the values that each may have. None stands for no value."""

SOURCES = (CATALOGUE, PHOTOS, EXIF, METADATA)
NO_CHOICES = ("dataset", "photo_id", "file_name", "path", "width", "height", "added_at", "taken_at", "^gps_l.*itude$")
SANDBOX = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "lock_configuration": True,
}


def photo_metadata(store: Store, dataset: str) -> pl.DataFrame:
    """The dataset's rows of the view `metadata`, with those of the users' columns that it has."""
    listed(store, Dataset)[dataset]
    return _read(store, dataset, tuple(map(store.stamp, SOURCES)))


def filtered_photos(store: Store, dataset: str, where: Filter) -> set[str]:
    """The `photo_id`s of the dataset that meet a filter. There may be none."""
    rows = photo_metadata(store, dataset)
    if isinstance(where, str):
        met = evaluated(rows, where)
        if met.dtype != pl.Boolean:
            raise UsageError(f"The filter {where!r} is no condition. Write one such as: camera = 'Pixel 8'")
        return set(rows["photo_id"].filter(met))
    for column, values in where.items():
        rows = rows.filter(_among(rows, column, values))
    return set(rows["photo_id"])


def required_photos(store: Store, datasets: Collection[str], where: Filter | None) -> set[str] | None:
    """For a job that needs a photo of each dataset. None where there is no filter."""
    if where is None:
        return None
    chosen = {dataset: filtered_photos(store, dataset, where) for dataset in datasets}
    for dataset in (dataset for dataset, photos in chosen.items() if not photos):
        raise AffordexError(f"No photo of the dataset {dataset!r} meets the filter {where!r}.")
    return set().union(*chosen.values())


def of_photos(rows: pl.DataFrame, photo_ids: Collection[str] | None) -> pl.DataFrame:
    """The rows about these photos, or all."""
    return rows if photo_ids is None else rows.filter(among(pl.col("photo_id"), set(photo_ids)))


def photo_groups(store: Store, dataset: str, by: str, name: str) -> pl.DataFrame:
    """Each `photo_id` with its value of a column or SQL expression, under `name`."""
    rows = photo_metadata(store, dataset)
    values = rows[by] if by in rows.columns else evaluated(rows, by)
    if values.dtype.is_nested():
        raise UsageError(f"Could not use {by!r}: it must give one value for each photo.")
    return pl.DataFrame([rows["photo_id"], values.alias(name)])


def metadata_values(store: Store, dataset: str, most: int = 200) -> dict[str, list[tuple[str | None, int]]]:
    """The columns to choose from, each with its values as text and their numbers of photos, in the column's order.

    Columns without a value, or with more than `most`, are left out.
    """
    choices = {}
    for column in photo_metadata(store, dataset).select(pl.exclude(NO_CHOICES)):
        if 0 < column.drop_nulls().n_unique() <= most:
            counts = column.alias("value").value_counts().sort("value", nulls_last=True)
            choices[column.name] = counts.cast({"value": pl.String}).rows()
    return choices


def evaluated(rows: pl.DataFrame, expression: str) -> pl.Series:
    """A user's SQL expression for each row, from a database that has nothing but these rows and can reach no file."""
    with _sandbox().cursor() as sandbox:
        sandbox.register("metadata", rows.with_row_index(" row").to_arrow())
        try:
            chosen = sandbox.table("metadata").select('" row"', duckdb.SQLExpression(expression).alias("value"))
            result = chosen.to_arrow_table()
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0].rstrip(".!")
            cause = "it must give one value for each photo" if '" row"' in cause else cause
            raise UsageError(
                f"Could not use {expression!r}: {cause}. The columns: {', '.join(rows.columns)}."
            ) from None
    if result.shape != (len(rows), 2):
        raise UsageError(f"Could not use {expression!r}: it must give one value for each photo.")
    return pl.DataFrame(result).sort(" row").to_series(1)


@functools.cache
def _sandbox() -> duckdb.DuckDBPyConnection:
    """Starting a database takes longer than a filter does. What a cursor registers is its own."""
    return duckdb.connect(config=dict(SANDBOX))


def _among(rows: pl.DataFrame, name: str, values: Collection[object]) -> pl.Series:
    """Text is compared with the column as `metadata_values` spells it."""
    if name not in rows.columns:
        raise UsageError(str(unknown("column", name, rows.columns)))
    values = values if isinstance(values, Collection) and not isinstance(values, str) else [values]
    column, texts = rows[name], [value for value in values if value is None or isinstance(value, str)]
    met = column.cast(pl.String).is_in(pl.Series(texts, dtype=pl.String).implode(), nulls_equal=True)
    others = {value for value in values if value not in texts}
    return met | pl.Series([value in others for value in column], dtype=pl.Boolean) if others else met


@functools.lru_cache(4)
def _read(store: Store, dataset: str, stamps: object) -> pl.DataFrame:
    connection = bare_connection(store, SOURCES)
    define(connection, *(statement(f"views/{name}") for name in ("catalogue", "photos", "metadata")))
    query = f"from ({metadata_query(connection, dataset)}) where dataset = $dataset"
    return pl.DataFrame(connection.sql(query, params={"dataset": dataset}).to_arrow_table())

"""Rows are read lazily, so a bad file shows wherever they are first needed. This makes that a `Damaged`."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from ..store.tables import Location

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

WHOLE = "The store's files are whole."


def reports_damage(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function with a parameter `store`."""

    @functools.wraps(job)
    def reporting(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with reading(inspect.signature(job).bind(*args, **kwargs).arguments.get("store")):
            return job(*args, **kwargs)

    return reporting


@contextmanager
def reading(store: "Location") -> Iterator[None]:
    """When Polars or DuckDB fail to read, checks the store's files, once however deeply this is nested."""
    try:
        yield
    except BaseException as error:
        if _is_failed_read(error) and WHOLE not in getattr(error, "__notes__", ()):
            from ..store.checks import require_whole
            from ..store.tables import Store

            require_whole(Store.at(store))
            error.add_note(WHOLE)
        raise


def _is_failed_read(error: BaseException) -> bool:
    # The command line starts without these.
    import duckdb
    import polars as pl

    if isinstance(error, duckdb.Error):
        wrong_query = duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException | duckdb.DataError
        return not isinstance(error, wrong_query | duckdb.InterruptException)
    # What Polars and Arrow raise has no `errno`.
    unnumbered = isinstance(error, OSError) and error.errno is None
    return unnumbered or isinstance(error, pl.exceptions.ComputeError | pl.exceptions.PanicException)

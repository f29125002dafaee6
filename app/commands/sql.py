"""`affordex sql`."""

from typing import Annotated, Literal

from typer import Argument, Option

from .. import options


def sql(
    query: Annotated[str, Argument(help="DuckDB SQL over the store's views. `show tables` lists them.")],
    form: Annotated[Literal["table", "csv", "json"], Option("--format", help="How to print the rows.")] = "table",
    as_of: Annotated[
        str | None, Option(metavar="TIME", help="Show the store as it was then: 2026-03-01, '2026-03-01 14:30' or 2d.")
    ] = None,
    store: options.Store = None,
) -> None:
    """Ask the store a question in SQL."""
    from ...pipelines.sql import sql_pieces
    from ..rows import PRINTERS

    PRINTERS[form](sql_pieces(query, store, as_of))

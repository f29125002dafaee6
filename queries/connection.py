"""A DuckDB connection over a store's current commits."""

import functools
import re
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl

from ..domain.errors import AffordexError
from ..domain.places import is_remote
from ..store.catalogue import Run
from ..store.schemas import TABLES, Table
from ..store.tables import Location, Store

VIEWS = "catalogue photos metadata enrolments labels features runs marks metrics review similar"
JOB_MEMORY = "512MB"
COLUMN_TYPES = ("boolean", "bigint", "double", "date", "timestamp", "timestamptz", "varchar")
WIDER_TYPES = {("bigint", "double"): "double", ("date", "timestamp"): "timestamp"}


def connect(store: Location | Store = None) -> duckdb.DuckDBPyConnection:
    """A connection with the store's views. It shows the store as it is now; connect again to see later commits."""
    connection = bare_connection(store if isinstance(store, Store) else Store.open(store), TABLES)
    create_views(connection)
    return connection


def bare_connection(store: Store, tables: Sequence[Table]) -> duckdb.DuckDBPyConnection:
    """One with these tables in the schema `stored`, and no view on them yet."""
    spill = Path(tempfile.gettempdir(), f"affordex-{uuid.uuid4().hex}")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    connection.execute("set enable_progress_bar = false; set parquet_metadata_cache = true")
    connection.execute("create schema stored; create schema steps")
    if is_remote(store.root):
        from .bucket_files import attach

        listed = attach(connection, store, tables)
    else:
        listed = map(store.sizes, tables)
    for table, sizes in zip(tables, listed, strict=True):
        _expose(connection, table, list(sizes))
    return connection


def create_views(connection: duckdb.DuckDBPyConnection) -> None:
    define(connection, *(statement(f"views/{name}") for name in VIEWS.split()))
    define(connection, f"create view metadata as {metadata_query(connection)}")


def define(connection: duckdb.DuckDBPyConnection, *scripts: str) -> None:
    """Runs scripts that create views. Each is bound when it is first used, which halves the time to connect."""
    for script in scripts:
        connection.execute(re.sub(r"(?m)^(create view \S+) as\b", r"\1 with (defer_binding) as", script))


def metadata_query(connection: duckdb.DuckDBPyConnection, dataset: str | None = None) -> str:
    """The query of the view `metadata`, with the users' columns of one dataset or of all. Mixed types become text."""
    cells = []
    for name, types in fetch(connection, "ingest/metadata_columns", dataset=dataset).iter_rows():
        kind = types[0] if len(types) == 1 and types[0] in COLUMN_TYPES else WIDER_TYPES.get(tuple(types), "varchar")
        quoted = name.replace('"', '""')
        cells.append(f'any_value(value) filter (name = {_literal(name)})::{kind} as "{quoted}"')
    whose = "true" if dataset is None else f"dataset = {_literal(dataset)}"
    own = f"select photo_id, {', '.join(cells)} from steps.current_cells where {whose} group by photo_id"
    return "from steps.described_photos" + (f" left join ({own}) using (photo_id)" if cells else "")


def bounded(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """For a job's connection, which then spills to disk. DuckDB by itself takes 80% of the machine's memory."""
    return connection.execute(f"set memory_limit = '{JOB_MEMORY}'; set threads = least(current_setting('threads'), 4)")


def connect_to_runs(store: Store, runs: Mapping[str, Run]) -> duckdb.DuckDBPyConnection:
    """A job's connection whose views know only these runs. They need not be published."""
    connection = bounded(connect(store)).execute("delete from steps.runs")
    fields = ("dataset", "boxes", "all_tasks", "revision", "label_set", "match_set")
    rows = [
        {"run": name, "run_key": run.key, "tasks": list(run.wording), **{each: getattr(run, each) for each in fields}}
        for name, run in runs.items()
    ]
    connection.register("given", pl.DataFrame(rows).to_arrow())
    return connection.execute("insert into steps.runs by name from given")


def fetch(connection: duckdb.DuckDBPyConnection, query: str, /, **parameters: object) -> pl.DataFrame:
    """The rows of the query in `<query>.sql`. A frame among the parameters becomes a table of that name."""
    with _remote_faults():
        return pl.DataFrame(_executed(connection, query, parameters).to_arrow_table())


def stream(
    connection: duckdb.DuckDBPyConnection, query: str, rows: int, /, **parameters: object
) -> Iterator[pl.DataFrame]:
    """As `fetch`, in pieces of `rows`. Another query on the connection ends the stream."""
    with _remote_faults():
        yield from map(pl.DataFrame, _executed(connection, query, parameters).to_arrow_reader(rows))


def _executed(
    connection: duckdb.DuckDBPyConnection, query: str, parameters: Mapping[str, object]
) -> duckdb.DuckDBPyRelation:
    frames = {name: value for name, value in parameters.items() if isinstance(value, pl.DataFrame)}
    for name, frame in frames.items():
        connection.register(name, frame.to_arrow())
    return connection.sql(statement(query), params={name: parameters[name] for name in parameters.keys() - frames})


@contextmanager
def _remote_faults() -> Iterator[None]:
    try:
        yield
    # An error in a later piece comes through Arrow, as an OSError.
    except (duckdb.Error, OSError) as error:
        if (message := message_of(error)) == str(error):
            raise
        raise AffordexError(message) from None


def message_of(error: Exception) -> str:
    """DuckDB passes on a fault in reading S3 as the text of a traceback."""
    raised = re.search(r"Traceback \(most recent .*?^[\w.]+Error: (.*)", str(error), re.DOTALL | re.MULTILINE)
    return raised[1].strip() if raised else str(error)


@functools.cache
def statement(name: str) -> str:
    return files("affordex.queries").joinpath(f"{name}.sql").read_text("utf-8")


def _literal(text: str) -> str:
    """A view cannot hold parameters."""
    return "'" + text.replace("'", "''") + "'"


def _expose(connection: duckdb.DuckDBPyConnection, table: Table, paths: list[str]) -> None:
    if paths:
        # DuckDB reads each path as a glob.
        literals = ", ".join(_literal(re.sub(r"[*?\[]", r"[\g<0>]", path)) for path in paths)
        source = f"read_parquet([{literals}], hive_partitioning = false)"
        define(connection, f"create view stored.{table.name} as from {source}")
    else:
        connection.from_arrow(table.schema.to_arrow().empty_table()).create(f"stored.{table.name}")

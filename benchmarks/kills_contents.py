"""What a store holds, in a form that two stores can be compared by."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl
from affordex.queries import connect
from affordex.store.checks import row_key
from affordex.store.schemas import TABLES
from deltalake import DeltaTable

VIEWS = {
    "photos": "select dataset, photo_id, image_id, file_name, path, width, height from photos",
    "boxes": "from boxes",
    "proposals": "from proposals",
    "embeddings": "from embeddings join hypervectors using (encoder, image_id, box_id)",
    "pairs": "from pairs",
    "labels": "select * exclude (label_id) from labels",
    "runs": "select run, dataset, model, list_sort(tasks) from steps.runs",
    "predictions": "from predictions",
    # A new photo renumbers `tie_order`, and only its order has a meaning.
    "matches": """
        select * exclude (label_id) replace (rank() over (partition by run, task order by tie_order) as tie_order)
        from matches
    """,
    "task_ap": "from task_ap",
    "models": "select name, model_key, tasks, safetensors from models left join stored.weights using (model_key)",
    "enrolments": "select * exclude (created_at) from enrolments",
}
Contents = dict[str, pl.DataFrame]


def contents(store: Path, views: Iterable[str] = VIEWS) -> Contents:
    connection = connect(store)
    return {view: connection.sql(f"from ({VIEWS[view]}) order by all").pl() for view in views}


def differing(found: Contents, expected: Contents) -> list[str]:
    return [view for view, rows in found.items() if not rows.equals(expected[view])]


def doubled(store: Path) -> list[str]:
    """The tables in which a key has two rows, as deltalake and Polars read them."""
    tables = [table for table in TABLES if DeltaTable.is_deltatable(str(store / table.name))]
    rows = {table: pl.scan_delta(str(store / table.name)).select(row_key(table)).collect() for table in tables}
    return [table.name for table, keys in rows.items() if keys.is_duplicated().any()]

"""What a store holds."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..queries.connection import connect, fetch
from ..store.tables import Location, Store
from .damage import reports_damage


@dataclass(frozen=True)
class Status:
    store: Path
    datasets: pl.DataFrame
    runs: pl.DataFrame
    models: pl.DataFrame
    unfinished_builds: pl.DataFrame


@reports_damage
def status(store: Location = None) -> Status:
    source = Store.open(store)
    connection = connect(source)
    return Status(
        source.root, *(fetch(connection, f"status/{kind}_status") for kind in ("dataset", "run", "model", "build"))
    )

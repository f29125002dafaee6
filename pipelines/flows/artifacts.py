"""Leaves what a job returned on its flow run."""

from dataclasses import fields
from typing import Any

import polars as pl
from prefect import get_run_logger
from prefect.artifacts import create_table_artifact

from ...store.tables import Location, Store


def leave_summary(job: str, summary: Any, store: Location) -> None:
    """Logs a job's summary and leaves it as the artifact `JOB-summary`. Each table in it is an artifact too."""
    row: dict[str, Any] = {"store": str(Store.at(store).root)}
    for field in fields(summary):
        value = getattr(summary, field.name)
        if not isinstance(value, pl.DataFrame):
            row[field.name] = _cell(value)
        elif len(value):
            create_table_artifact(value.to_dicts(), key=field.name.replace("_", "-"))
    create_table_artifact([row], key=f"{job}-summary")
    get_run_logger().info("Summary of %s: %s", job, ", ".join(f"{name}={value!r}" for name, value in row.items()))


def _cell(value: object) -> object:
    match value:
        case float():
            return round(value, 4)
        case None | int() | str():
            return value
        case tuple() | list():
            return "; ".join(map(str, value))
        case _:
            return str(value)

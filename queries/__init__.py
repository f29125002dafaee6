"""The store in SQL: `connect(store)` gives a DuckDB connection with the views of docs/sql.md."""

from .connection import connect

__all__ = ["connect"]

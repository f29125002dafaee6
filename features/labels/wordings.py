"""Other words for tasks, as `--wording` and `--purposes` take them."""

from pathlib import Path

from ...domain.errors import AffordexError
from .csv_files import read_csv, task_column


def read_wordings(path: Path) -> list[tuple[str, str]]:
    """The `task` and `text` of each row of a CSV file, in file order. A task may have several."""
    rows = read_csv(path, ["task", "text"])
    if rows.is_empty():
        raise AffordexError(f"{path} has no rows under its header.")
    return list(zip(task_column(rows, "task", path), task_column(rows, "text", path), strict=True))

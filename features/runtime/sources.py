"""Identifies code, so that what it computed is known to be out of date when it changes."""

from pathlib import Path

from ...domain.ids import content_id, fingerprint


def source_id(module_file: str) -> str:
    """Stands for the Python and JSON files in a module's folder and below it."""
    files = sorted(file for file in Path(module_file).parent.rglob("*") if file.suffix in (".py", ".json"))
    return fingerprint([content_id(file.read_bytes()) for file in files])

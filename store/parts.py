"""A table's Parquet files: how they are encoded and named, and which of them are worth merging."""

import io
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ..domain.ids import content_id
from .schemas import Table

WRITTEN_AT = "written_at"
"""A column that every table has beside its schema. It is all that time travel needs, so history outlives files."""
SMALL_BYTES = 8 << 20
MERGED_BYTES = 64 << 20
MOST_SMALL_FILES = 24
CHECKSUM = re.compile(r"-sum-([0-9a-f]{16})\.parquet$")


@dataclass(frozen=True)
class Part:
    """A file that is on disk, and that counts once a commit lists it."""

    name: str
    size: int
    rows: int


def encoded(table: Table, rows: pl.DataFrame) -> tuple[Part, bytes]:
    """The name ends in a hash of the bytes, since Parquet readers do not notice every damaged byte."""
    # Its files of vectors are a tenth smaller than those of Polars. Readers need not wait for the import.
    from pyarrow import parquet

    buffer = io.BytesIO()
    parquet.write_table(rows.to_arrow(), buffer, table.row_group, compression="zstd", store_schema=False)
    content = buffer.getvalue()
    return Part(f"part-{uuid.uuid4().hex}-sum-{content_id(content)[:16]}.parquet", len(content), len(rows)), content


def is_whole(file: str, content: bytes) -> bool:
    if named := CHECKSUM.search(file):
        return content_id(content).startswith(named[1])
    # Another Delta writer made this file.
    try:
        pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return False
    return True


def merges(sizes: Mapping[str, int], thorough: bool) -> list[list[str]]:
    """Groups of files, each to become one. Unless `thorough`, there are none while small files are few."""
    small = sorted((file for file, size in sizes.items() if size < SMALL_BYTES), key=sizes.__getitem__)
    if not thorough:
        if len(small) < MOST_SMALL_FILES:
            return []
        # A file is written again only when that doubles it, so no row is written more than a dozen times.
        while small and 2 * sizes[small[-1]] > sum(sizes[file] for file in small):
            small.pop()
    groups, room = [], 0
    for file in small:
        if sizes[file] > room:
            groups.append([])
            room = MERGED_BYTES
        groups[-1].append(file)
        room -= sizes[file]
    return [group for group in groups if len(group) > 1]

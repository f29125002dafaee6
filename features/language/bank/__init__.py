"""The shipped bank of objects. It is model-written, from general knowledge."""

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ....domain.ids import content_id, fingerprint
from ...runtime.cache import cached_folder

FILES = sorted(Path(__file__).parent.glob("*.toml"))


@dataclass(frozen=True)
class BankObject:
    name: str
    names: tuple[str, ...]
    """Its other names."""
    uses: tuple[str, ...]
    stands_in: tuple[str, ...]
    """Jobs that it can do when the proper thing is not at hand."""
    looks: tuple[str, ...]


@functools.cache
def bank_id() -> str:
    return fingerprint([content_id(file.read_bytes()) for file in FILES])


@functools.cache
def bank() -> tuple[BankObject, ...]:
    # Parsing the TOML would take a good part of a query's time.
    folder = cached_folder(f"bank-{bank_id()}", lambda empty: (empty / "bank.json").write_bytes(_as_json()))
    return msgspec.json.decode((folder / "bank.json").read_bytes(), type=tuple[BankObject, ...])


def _as_json() -> bytes:
    tables = (tomllib.loads(file.read_text("utf-8")) for file in FILES)
    return msgspec.json.encode([{"name": name, **fields} for table in tables for name, fields in table.items()])

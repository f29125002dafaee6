"""The files of a store on S3."""

import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..domain.errors import AffordexError
from ..domain.ids import fingerprint
from ..domain.places import cache_root
from ..domain.s3 import request, storage_options
from ..domain.s3_paths import S3Path
from .disk import DERIVED, Disk

PLAIN_KEY = re.compile(r"[\w./=-]*", re.ASCII)

_newest: dict[Path, str] = {}
"""For each log, the version that was last seen. Listing from there is one short request however long the log is."""


@dataclass(frozen=True)
class Bucket:
    """As `Disk`. What is derived lies in this machine's cache."""

    root: S3Path

    @property
    def derived(self) -> Path:
        return self._cache.derived

    def delta_options(self) -> dict[str, str]:
        return storage_options(self.root.bucket) | {"conditional_put": "etag", "AWS_EC2_METADATA_DISABLED": "true"}

    def scan_options(self) -> dict[str, Any]:
        return {"storage_options": storage_options(self.root.bucket), "credential_provider": None}

    def check_place(self) -> None:
        # delta-rs, Polars and DuckDB do not agree on what other signs mean in an address.
        if not PLAIN_KEY.fullmatch(self.root.key) or ".." in self.root.parts:
            raise AffordexError(
                f"A store's folder on S3 is named with letters, digits and . _ - = /, unlike {self.root}."
            )

    def prepare(self, folder: str) -> None:
        """A server that ignored the condition would let one writer's commit replace another's."""
        probe = self.root / f".probe-{uuid.uuid4().hex}"
        probe.write_bytes(b"")
        try:
            request("put_object", probe.bucket, Key=probe.key, Body=b"", IfNoneMatch="*")
        except FileExistsError:
            return
        finally:
            probe.unlink()
        raise AffordexError(
            f"The server of {self.root} ignores conditional writes (If-None-Match), which commits need."
        )

    def last_entry(self, log: str) -> tuple[str, int] | None:
        folder = self.root / log
        # A log that has nothing from there on was made anew.
        for after in dict.fromkeys([_newest.get(folder, ""), ""]):
            if entries := [(e.name, e.mtime_ns) for e in folder.objects(after) if re.fullmatch(r"\d+\.json", e.name)]:
                _newest[folder] = max(entries)[0].removesuffix(".json")
                return max(entries)
        return None

    def sizes(self, folder: str) -> dict[str, int]:
        if _is_derived(folder):
            return self._cache.sizes(folder)
        return {f"{folder}/{found.name}": found.size for found in (self.root / folder).objects()}

    def remove(self, name: str) -> None:
        if _is_derived(name):
            self._cache.remove(name)
            return
        for file in self.sizes(name) or [name]:
            (self.root / file).unlink()

    def write(self, name: str, content: bytes) -> None:
        (self.root / name).write_bytes(content)

    @property
    def _cache(self) -> Disk:
        return Disk(cache_root() / "stores" / fingerprint(str(self.root)))


def _is_derived(name: str) -> bool:
    return name.partition("/")[0] == DERIVED

"""The files of a store on S3."""

import contextlib
import re
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..domain.errors import AffordexError
from ..domain.ids import fingerprint
from ..domain.places import cache_root
from ..storage import s3
from .disk import DERIVED, Disk

PLAIN_KEY = re.compile(r"[\w./=-]*", re.ASCII)
COMMIT = re.compile(r"\d+\.json")
LAST_FORGETTING = "last-forgetting"
"""Names the last act that removed photos or models. The store has one, and each cache the one that it has followed."""

_newest: dict[str, str] = {}
"""For each log, the version that was last seen. Listing from there is one short request however long the log is."""


@dataclass(frozen=True)
class Bucket:
    """As `Disk`. What is derived lies in this machine's cache."""

    root: str

    @property
    def derived(self) -> Path:
        return self._cache.derived

    def delta_options(self) -> dict[str, str]:
        return s3.storage_options(self.root) | {"conditional_put": "etag", "AWS_EC2_METADATA_DISABLED": "true"}

    def scan_options(self) -> dict[str, Any]:
        return {"storage_options": s3.storage_options(self.root), "credential_provider": None}

    def check_place(self) -> None:
        # delta-rs, Polars and DuckDB do not agree on what other signs mean in an address.
        if not PLAIN_KEY.fullmatch(s3.bucket_and_key(self.root)[1]) or ".." in self.root.split("/"):
            raise AffordexError(
                f"A store's folder on S3 is named with letters, digits and . _ - = /, unlike {self.root}."
            )

    def prepare(self, folder: str) -> None:
        """A server that ignored the condition would let one writer's commit replace another's."""
        probe = f"{self.root}/.probe-{uuid.uuid4().hex}"
        s3.files().pipe_file(probe, b"")
        try:
            s3.files().pipe_file(probe, b"", mode="create")
        except FileExistsError:
            return
        finally:
            s3.files().rm_file(probe)
        raise AffordexError(
            f"The server of {self.root} ignores conditional writes (If-None-Match), which commits need."
        )

    def last_entry(self, log: str) -> tuple[str, int] | None:
        folder = f"{self.root}/{log}"
        # A log that has nothing from there on was made anew.
        for after in dict.fromkeys([_newest.get(folder, ""), ""]):
            if entries := [(name, time) for name, _, time in s3.objects(folder, after) if COMMIT.fullmatch(name)]:
                _newest[folder] = max(entries)[0].removesuffix(".json")
                return max(entries)
        return None

    def sizes(self, folder: str) -> dict[str, int]:
        if _is_derived(folder):
            return self._cache.sizes(folder)
        return {f"{folder}/{name}": size for name, size, _ in s3.objects(f"{self.root}/{folder}")}

    def remove(self, name: str) -> None:
        if _is_derived(name):
            self._cache.remove(name)
            return
        for file in self.sizes(name) or [name]:
            s3.files().rm_file(f"{self.root}/{file}")

    def write(self, name: str, content: bytes) -> None:
        s3.files().pipe_file(f"{self.root}/{name}", content)

    def outdate_caches(self, act: str, followed: bool) -> None:
        """Tells every machine that what it has derived may hold something forgotten.

        `followed` says that this one has removed what the act names. It keeps the rest, unless it missed an act.
        """
        followed = followed and self._cache_is_current()
        self.write(LAST_FORGETTING, act.encode())
        if followed:
            with contextlib.suppress(OSError):
                (self._cache.root / LAST_FORGETTING).write_bytes(act.encode())

    def drop_outdated_cache(self) -> None:
        followed = self._cache.root / LAST_FORGETTING
        with contextlib.suppress(OSError):
            last = s3.read(f"{self.root}/{LAST_FORGETTING}")
            if not followed.exists() or followed.read_bytes() != last:
                shutil.rmtree(self.derived, ignore_errors=True)
                followed.parent.mkdir(parents=True, exist_ok=True)
                followed.write_bytes(last)

    def _cache_is_current(self) -> bool:
        try:
            last = s3.read(f"{self.root}/{LAST_FORGETTING}")
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        with contextlib.suppress(OSError):
            return (self._cache.root / LAST_FORGETTING).read_bytes() == last
        return False

    @property
    def _cache(self) -> Disk:
        return Disk(cache_root() / "stores" / fingerprint(self.root))


def _is_derived(name: str) -> bool:
    return name.partition("/")[0] == DERIVED

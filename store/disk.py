"""The files of a store in a folder. `bucket` does the same for one on S3."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..domain.errors import AffordexError

DERIVED = "derived"
UNUSABLE_IN_PATH = "[]|^\\"


@dataclass(frozen=True)
class Disk:
    """Names are paths within the store."""

    root: Path

    @property
    def derived(self) -> Path:
        return self.root / DERIVED

    def delta_options(self) -> dict[str, str] | None:
        return None

    def scan_options(self) -> dict[str, Any]:
        return {}

    def check_place(self) -> None:
        unusable = {sign for sign in self.root.as_posix() if sign in UNUSABLE_IN_PATH or not _is_text(sign)}
        if unusable:
            signs = " or ".join(sign if _is_text(sign) else ascii(sign) for sign in sorted(unusable))
            raise AffordexError(f"Delta Lake cannot use a path with {signs} in it: {str(self.root)!r}")
        if file := next((path for path in (self.root, *self.root.parents) if path.is_file()), None):
            raise AffordexError(f"{file} is a file, and a store is a folder.")

    def prepare(self, folder: str) -> None:
        """Comes before a table is made there."""
        (self.root / folder).mkdir(parents=True, exist_ok=True)

    def last_entry(self, log: str) -> tuple[str, int] | None:
        """The name and time of a Delta log's newest commit."""
        try:
            last = max((name for name in os.listdir(self.root / log) if name.endswith(".json")), default="")  # noqa: PTH208
            return last, (self.root / log / last).stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> dict[str, int]:
        sizes = {}
        for path in (self.root / folder).rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.is_file():
                    sizes[path.relative_to(self.root).as_posix()] = path.stat().st_size
        return sizes

    def remove(self, name: str) -> None:
        path = self.root / name
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def write(self, name: str, content: bytes) -> None:
        """A new file that outlasts a power cut."""
        with (self.root / name).open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":
            folder = os.open((self.root / name).parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def outdate_caches(self, act: str, followed: bool) -> None:
        """There are none: what is derived lies in the store, where forgetting reaches it."""

    def drop_outdated_cache(self) -> None:
        """See `outdate_caches`."""


def _is_text(sign: str) -> bool:
    """Neither a control character nor a byte that is not UTF-8."""
    return not (sign < " " or sign == "\x7f" or "\ud800" <= sign <= "\udfff")

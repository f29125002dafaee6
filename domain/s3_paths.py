"""An object or a folder in an S3 bucket, as a `Path`."""

import errno
import io
import os
import stat
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PosixPath, PurePosixPath
from typing import Any, Self

from .places import S3
from .s3 import request


@dataclass(frozen=True, slots=True)
class S3Object:
    name: str
    """Below the folder that was listed."""
    size: int
    mtime_ns: int
    """S3 counts whole seconds. The rest comes from the ETag, so that an edit within a second shows too."""


class S3Path(PosixPath):
    """It has the methods that Affordex uses on photos and stores. It keeps the bytes that it has read."""

    _content: bytes | None = None

    def __str__(self) -> str:
        return f"{S3}/{'/'.join(self.parts[1:])}"

    @property
    def bucket(self) -> str:
        return "".join(self.parts[1:2])

    @property
    def key(self) -> str:
        return "/".join(self.parts[2:])

    def objects(self, after: str = "", most: int = 1000) -> Iterator[S3Object]:
        """Everything under this folder, in the order of the names, and `most` with each request."""
        for page in self._pages(StartAfter=self._prefix + after if after else "", MaxKeys=most):
            for found in page.get("Contents", ()):
                if not found["Key"].endswith("/"):
                    yield _object(found["Key"].removeprefix(self._prefix), found["Size"], found)

    def as_object(self) -> S3Object:
        found = request("head_object", self.bucket, Key=self._object_key)
        return _object(self.name, found["ContentLength"], found)

    def read_range(self, start: int, end: int) -> bytes:
        return request("get_object", self.bucket, Key=self._object_key, Range=f"bytes={start}-{end - 1}")["Body"]

    def read_bytes(self) -> bytes:
        if self._content is None:
            self._content = request("get_object", self.bucket, Key=self._object_key)["Body"]
        return self._content or b""

    def write_bytes(self, data: Any) -> int:
        request("put_object", self.bucket, Key=self.key, Body=data)
        self._content = None
        return len(data)

    def open(self, mode: str = "r", *_: Any, **__: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        if mode != "rb":
            raise OSError(errno.ENOTSUP, "only photos and stores can be on S3", str(self))
        return io.BytesIO(self.read_bytes())

    def stat(self, **_: Any) -> os.stat_result:
        size = self.as_object().size if self._content is None else len(self._content)
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, size, 0, 0, 0))

    def is_file(self, **_: Any) -> bool:
        try:
            return bool(self.stat())
        except FileNotFoundError:
            return False
        except PermissionError:
            # Reading it will name the cause.
            return True

    def is_dir(self, **_: Any) -> bool:
        return any(self.objects(most=1))

    def exists(self, **_: Any) -> bool:
        return self.is_file() or self.is_dir()

    def iterdir(self) -> Any:
        for page in self._pages(Delimiter="/"):
            folders = (folder["Prefix"] for folder in page.get("CommonPrefixes", ()))
            keys = (*folders, *(found["Key"] for found in page.get("Contents", ())))
            yield from (self / PurePosixPath(key).name for key in keys if key != self._prefix)

    def replace(self, target: Any) -> Self:
        request("copy_object", target.bucket, Key=target.key, CopySource={"Bucket": self.bucket, "Key": self.key})
        self.unlink()
        return target

    def unlink(self, missing_ok: bool = True) -> None:
        request("delete_object", self.bucket, Key=self._object_key)
        self._content = None

    def mkdir(self, *_: Any, **__: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        """A folder is there while anything is in it."""

    def resolve(self, strict: bool = False) -> Self:
        return self

    def absolute(self) -> Self:
        return self

    @property
    def _prefix(self) -> str:
        return self.key and f"{self.key}/"

    @property
    def _object_key(self) -> str:
        if not self.key:
            raise FileNotFoundError(errno.ENOENT, "it is a bucket, not an object", str(self))
        return self.key

    def _pages(self, **arguments: Any) -> Iterator[dict[str, Any]]:
        arguments = {name: value for name, value in arguments.items() if value}
        while True:
            yield (page := request("list_objects_v2", self.bucket, Prefix=self._prefix, **arguments))
            if not page.get("IsTruncated"):
                return
            arguments["ContinuationToken"] = page["NextContinuationToken"]


def _object(name: str, size: int, found: dict[str, Any]) -> S3Object:
    within_second = zlib.crc32(found["ETag"].strip('"').encode()) % 10**9
    return S3Object(name, size, int(found["LastModified"].timestamp()) * 10**9 + within_second)

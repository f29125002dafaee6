"""Photos' names as other machines and servers spell them."""

import base64
import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar
from urllib.parse import parse_qs, unquote

Photo = TypeVar("Photo")
_URL = re.compile(r"[a-z][a-z0-9+.-]+:/|/data/(upload|local-files)/|/storage-data/|/tasks/\d+/\w+/\?", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"(^|/)(?:[0-9a-f]{8}__)?(?:(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}-)?(?=[^/]+$)")


def plain_name(written: str) -> str:
    """A path with forward slashes. Of a URL, that is its path, or the file that Label Studio's query names."""
    if _URL.match(written):
        address, _, query = written.partition("?")
        local = parse_qs(query).get("d" if "/data/local-files" in address else "filepath")
        written = local[0] if local else unquote(address)
        # For a photo in a bucket, Label Studio gives an address of its own, with the photo's in Base64.
        for encoded in parse_qs(query).get("fileuri", ()):
            with contextlib.suppress(ValueError):
                written = base64.urlsafe_b64decode(encoded).decode()
    return re.sub(r"^(\.\.?/)+", "", re.sub(r"[\\/]+", "/", written))


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, Unicode normal form or percent-encoding."""
    return unicodedata.normalize("NFC", unquote(name)).casefold()


def before_upload(name: str) -> str:
    """Without the eight random digits that Label Studio puts before the name of an upload. A date is none."""
    return _UPLOAD_PREFIX.sub(r"\1", name)


def as_uploaded(name: str) -> str:
    """What Label Studio makes of a file's name: underscores for spaces, and no brackets or other signs."""
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


class Namesakes(Generic[Photo]):
    """Photos by their `folded` names, for a name that may have been through Label Studio."""

    def __init__(self, photos: Iterable[tuple[str, Photo]]) -> None:
        self._own, self._uploaded = defaultdict(list), defaultdict(list)
        for name, photo in photos:
            self._own[name].append(photo)
            self._uploaded[as_uploaded(name)].append(photo)

    def of(self, name: str) -> list[Photo]:
        bare = before_upload(name)
        uploaded = self._uploaded.get(bare) if bare != name else None
        return self._own.get(name) or uploaded or self._own.get(bare, [])

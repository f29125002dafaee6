"""Photos' names as other machines and servers spell them."""

import re
import unicodedata
from urllib.parse import parse_qs, unquote

_URL = re.compile(r"[a-z][a-z0-9+.-]+:/|/data/(upload|local-files)/", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"(^|/)[0-9a-f]{8}(-|__)(?=[^/]+$)")


def plain_name(written: str) -> str:
    """A path with forward slashes. Of a URL, that is its path, or the file that Label Studio's `?d=` names."""
    if _URL.match(written):
        address, _, query = written.partition("?")
        local = parse_qs(query).get("d") if "/data/local-files" in address else None
        written = local[0] if local else unquote(address)
    return re.sub(r"^(\.\.?/)+", "", re.sub(r"[\\/]+", "/", written))


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, Unicode normal form or percent-encoding."""
    return unicodedata.normalize("NFC", unquote(name)).casefold()


def before_upload(name: str) -> str:
    """Without the eight random digits that Label Studio puts before the name of an upload."""
    return _UPLOAD_PREFIX.sub(r"\1", name)

"""Identifiers. Stores depend on these formulas, so changing one is a change of format."""

import hashlib
import json
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """16 hex digits that stand for any JSON-able values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def content_id(content: bytes) -> str:
    """32 hex digits that stand for some bytes. For a photo's file, this is its `image_id`."""
    return hashlib.sha256(content).hexdigest()[:32]


def file_id(path: Path) -> str:
    """`content_id` of a file, read in pieces."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]

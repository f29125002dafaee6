"""Reads depth maps."""

from pathlib import Path

from .photos import Photo

SUFFIXES = frozenset({".npy", ".png", ".tif", ".tiff"})


def read_depth(path: Path) -> Photo:
    raise NotImplementedError


def identify_depth(path: Path) -> tuple[str, int, int]:
    raise NotImplementedError

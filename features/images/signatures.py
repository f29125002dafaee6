"""Perceptual signatures: they tell a picture that was saved again from another picture of the same size."""

import struct
from collections.abc import Sequence

import numpy as np
from PIL import Image

SIZE = struct.Struct("<II")
CELLS = 64
"""Along the longer side, for luma. Chroma has half as many, as in a JPEG."""
SMALLEST_CELL = 8
TOLERANCE = 8
"""Levels of 255 by which lossy coding may move a cell's mean."""
LAYOUT_SIDE = 8


def signature(image: Image.Image) -> bytes:
    """The size of an upright RGB picture, and the mean luma and chroma of each cell of a grid over it."""
    luma, *chroma = image.resize(_grid(image.size), Image.Resampling.BOX, reducing_gap=4).convert("YCbCr").split()
    return SIZE.pack(*image.size) + luma.tobytes() + b"".join(plane.reduce(2).tobytes() for plane in chroma)


def same_picture(a: bytes, b: bytes) -> bool:
    """No cell differs by more than coding explains, so one small object that has moved makes another picture."""
    return a[: SIZE.size] == b[: SIZE.size] and int(np.abs(_cells(a) - _cells(b)).max()) <= TOLERANCE


def same_pictures(these: Sequence[bytes], those: Sequence[bytes]) -> list[tuple[int, int]]:
    """The indices of every pair that is the `same_picture`. A few cells rule out most pairs at once."""
    samples = np.array([_sample(other) for other in those], np.int16).reshape(-1, CELLS)
    return [
        (index, int(other))
        for index, own in enumerate(these)
        for other in np.flatnonzero(np.abs(samples - _sample(own)).max(1) <= TOLERANCE)
        if same_picture(own, those[int(other)])
    ]


def layout(signed: bytes) -> np.ndarray:
    """Coarse luma with zero mean and unit length, so that a dot product is the correlation of two pictures."""
    luma = Image.frombytes("L", _grid(SIZE.unpack_from(signed)), signed[SIZE.size :])
    cells = np.asarray(luma.resize((LAYOUT_SIDE, LAYOUT_SIDE), Image.Resampling.BOX), np.float32).ravel()
    return (cells - cells.mean()) / max(float(np.linalg.norm(cells - cells.mean())), 1)


def _grid(size: tuple[int, ...]) -> tuple[int, int]:
    cell = max(SMALLEST_CELL, -(-max(size) // CELLS))
    columns, rows = (max(round(side / cell / 2), 1) * 2 for side in size)
    return columns, rows


def _cells(signed: bytes) -> np.ndarray:
    return np.frombuffer(signed, np.uint8, offset=SIZE.size).astype(np.int16)


def _sample(signed: bytes) -> np.ndarray:
    cells = _cells(signed)
    return cells[np.arange(CELLS) * len(cells) // CELLS]

"""The square that an encoder sees for a box."""

import numpy as np

MARGIN = 0.15
SMALLEST_SIDE = 8


def square_around(box: np.ndarray, width: int, height: int) -> tuple[int, int, int, int]:
    """Corners of the square around a box, with a margin. It slides to hold as much of the photo as it can."""
    x, y, w, h = box.tolist()
    side = min(max(round(max(w, h) * (1 + MARGIN)), SMALLEST_SIDE), max(width, height))
    left, top = (
        min(max(round(centre - side / 2), 0), room - side) if side <= room else (room - side) // 2
        for centre, room in ((x + w / 2, width), (y + h / 2, height))
    )
    return left, top, left + side, top + side

"""Boxes are N x 4 arrays of x, y, w, h, in pixels of the upright photo. No boxes is a 0 x 4 array."""

import numpy as np

from .ids import fingerprint

COORDINATES = ["x", "y", "w", "h"]
WHOLE_PHOTO = 0
"""The `box_id` of the box around a whole photo."""


def from_corners(corners: np.ndarray) -> np.ndarray:
    """x0, y0, x1, y1 to x, y, w, h."""
    return np.concatenate([corners[..., :2], corners[..., 2:] - corners[..., :2]], axis=-1)


def from_centres(centres: np.ndarray) -> np.ndarray:
    """cx, cy, w, h to x, y, w, h."""
    return np.concatenate([centres[..., :2] - centres[..., 2:] / 2, centres[..., 2:]], axis=-1)


def clip(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    """The part of each box inside the photo."""
    corners = np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1)
    return from_corners(corners.clip(0, np.array([width, height, width, height], boxes.dtype)))


def iou(a: np.ndarray, b: np.ndarray, crowd: np.ndarray | bool = False) -> np.ndarray:
    """Intersection over union of boxes that broadcast; over `a`'s own area where `b` is a crowd.

    For all pairs, pass `a[:, None]` and `b[None]`.
    """
    ax, ay, aw, ah = np.moveaxis(a, -1, 0)
    bx, by, bw, bh = np.moveaxis(b, -1, 0)
    across = np.maximum(np.minimum(ax + aw, bx + bw) - np.maximum(ax, bx), 0)
    down = np.maximum(np.minimum(ay + ah, by + bh) - np.maximum(ay, by), 0)
    shared = across * down
    return shared / np.maximum(np.where(crowd, aw * ah, aw * ah + bw * bh - shared), 1e-30)


def suppress(boxes: np.ndarray, scores: np.ndarray, overlap: float, limit: int) -> np.ndarray:
    """Greedy non-maximum suppression: the indices of at most `limit` boxes, best first."""
    order, kept = np.argsort(-scores, kind="stable"), []
    # One matrix of overlaps for a block of boxes costs far less than a call for each.
    for start in range(0, len(order), 128):
        block = order[start : start + 128]
        free = np.asarray((iou(boxes[block, None], boxes[kept][None]) <= overlap).all(1))
        apart = iou(boxes[block][None], boxes[block, None]) <= overlap
        for place, index in enumerate(block):
            if free[place] and len(kept) < limit:
                kept.append(index)
                free &= apart[place]
        if len(kept) == limit:
            break
    return np.array(kept, np.intp)


def box_ids(boxes: np.ndarray, origin: str, ranks: np.ndarray | int = 0) -> np.ndarray:
    """Names boxes within one image by who drew them and where. Ids fit 53 bits, so JSON keeps them exact."""
    state = np.full(len(boxes), int(fingerprint(origin), 16), np.uint64) + np.asarray(ranks, np.uint64)
    for word in np.ascontiguousarray(boxes, np.float32).view(np.uint32).T:
        state = (state ^ word) * np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(29)
    return ((state >> np.uint64(11)) | np.uint64(1)).astype(np.int64)

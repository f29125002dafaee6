"""Cuts and resizes many views at once on a device, with the filters of `Photo.cut`.

A resize is a matrix product along each axis, so views of different sizes share a few kernel launches.
"""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image

from ..images.photos import Photo
from ..images.views import View

# Tensor cores want the sides of a matrix to be multiples of this.
ALIGNMENT = 8


def upload(array: np.ndarray, device: str) -> torch.Tensor:
    """From pinned memory, a copy does not wait for the work that the GPU has in its queue."""
    staged = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=device == "cuda")
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=True)


def cut(views: Sequence[View], device: str, dtype: torch.dtype) -> torch.Tensor:
    """N x height x width x 3 bytes, for views that are resized alike."""
    (width, height), cubic = views[0].size, views[0].resample == Image.Resampling.BICUBIC
    corners = np.array([view.corners for view in views]).reshape(-1, 2, 2)
    inner = np.array([view.inner or view.size for view in views])
    halvings = np.log2(((corners[:, 1] - corners[:, 0]) / inner).min(1).clip(1)).astype(int)
    halvings = np.minimum(halvings, [len(view.photo.halves()) for view in views])
    numbers: dict[tuple[Photo, int], int] = {}
    levels = zip((view.photo for view in views), halvings.tolist(), strict=True)
    source = [numbers.setdefault(level, len(numbers)) for level in levels]
    images = [_uploaded(*level, device) for level in numbers]
    sizes = np.array([(image.shape[1], image.shape[0]) for image in images])[source]
    offsets = np.cumsum([0, *(image.numel() for image in images)])[source]
    # Every row is read as wide as the widest, so the last needs room after it.
    room = images[0].new_zeros(3 * (int(sizes[:, 0].max()) + ALIGNMENT))
    atlas = torch.cat([*(image.flatten() for image in images), room])

    # A view's window is its part that lies in the photo, in whole pixels of its halving.
    corners = corners / 2.0 ** halvings[:, None, None]
    first = np.floor(corners[:, 0]).astype(int).clip(0, sizes - 1)
    extent = np.ceil(corners[:, 1]).astype(int).clip(first + 1, sizes) - first
    margins = ((width, height) - inner) // 2
    spans = np.stack([corners[:, 0] - first, corners[:, 1] - first, extent, margins, inner], axis=1, dtype=np.float32)
    places = np.stack([offsets + 3 * (first[:, 1] * sizes[:, 0] + first[:, 0]), 3 * sizes[:, 0], extent[:, 1]], axis=1)

    pixels = atlas.new_empty(len(views), height, width, 3)
    magnitudes = np.ceil(np.log2(extent.max(1).clip(64)))
    for magnitude in np.unique(magnitudes):
        alike = np.flatnonzero(magnitudes == magnitude)
        columns, rows = (-(-extent[alike].max(0) // ALIGNMENT) * ALIGNMENT).tolist()
        start, stride, last = upload(places[alike], device).T[..., None]
        starts = start + stride * torch.arange(rows, device=device).minimum(last - 1)
        windows = atlas.unfold(0, 3 * columns, 1)[starts].view(-1, rows, columns, 3).transpose(2, 3)
        windows = windows.to(dtype, memory_format=torch.contiguous_format).reshape(-1, 3 * rows, columns)
        across = _weights(spans[alike, :, 0], columns, width, cubic, device).to(dtype)
        down = _weights(spans[alike, :, 1], rows, height, cubic, device).to(dtype)
        # Pillow rounds between the axes too, and CLIP notices that in an enlarged crop.
        resized = down @ (windows @ across.mT).clamp_(0, 255).round_().view(-1, rows, 3 * width)
        pixels[upload(alike, device)] = resized.clamp_(0, 255).round_().byte().view(-1, height, 3, width).mT
    if any(view.inner for view in views):
        fills = upload(np.array([view.fill for view in views], np.uint8), device)
        return pixels.where(_inside(np.hstack([margins, margins + inner]), width, height, device), fills[:, None, None])
    return pixels


def _inside(corners: np.ndarray, width: int, height: int, device: str) -> torch.Tensor:
    """N x height x width x 1 flags, for N rectangles."""
    left, top, right, bottom = upload(corners, device).T[..., None, None, None]
    x, y = torch.arange(width, device=device)[:, None], torch.arange(height, device=device)[:, None, None]
    return ((x >= left) & (x < right)) & ((y >= top) & (y < bottom))


def _uploaded(photo: Photo, halvings: int, device: str) -> torch.Tensor:
    """The detector and every encoder share one upload."""
    if (key := f"{device} {halvings}") not in photo.memo:
        photo.memo[key] = upload(np.asarray([photo.image, *photo.halves()][halvings]), device)
    return photo.memo[key]


def _weights(spans: np.ndarray, length: int, count: int, cubic: bool, device: str) -> torch.Tensor:
    """N x count x length: each pixel's share in each of `count` new ones, along one axis.

    `spans` is N x 5: where the view starts and ends, where the window ends, and the first and the number of the new
    pixels that show the view. Those in a letterbox's margins repeat the nearest.
    """
    reach = int(np.ceil((2 if cubic else 1) * max(((spans[:, 1] - spans[:, 0]) / spans[:, 4]).max(), 1)))
    start, end, inside, margin, shown = upload(spans, device).T[..., None, None]
    step = (end - start) / shown
    centres = start + step * (
        (torch.arange(count, device=device)[:, None] - margin).clamp(min=0).minimum(shown - 1) + 0.5
    )
    taps = centres.floor() + torch.arange(-reach, reach + 1, device=device)
    # A filter that widens with the step is what keeps a reduction from aliasing.
    away = (taps + 0.5 - centres).abs() / step.clamp(min=1)
    shares = _catmull_rom(away) if cubic else (1 - away).clamp(min=0)
    shares *= (taps >= start.floor()) & (taps < end.ceil())
    shares /= shares.sum(-1, keepdim=True)
    # What lies outside the photo keeps its share, and is black.
    shares *= (taps >= 0) & (taps < inside)
    return shares.new_zeros(len(spans), count, length).scatter_add_(2, taps.clamp(0, length - 1).long(), shares)


def _catmull_rom(away: torch.Tensor) -> torch.Tensor:
    """Pillow's bicubic filter."""
    far = (2 - away).clamp(min=0)
    return torch.where(away < 1, (1.5 * away - 2.5) * away * away + 1, 0.5 * far * far * (far - 1))

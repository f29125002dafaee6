"""Draws a depth map so that models trained on photos see its objects."""

import numpy as np
from PIL import Image
from scipy import ndimage

LARGEST_SIDE = 1280
# Two widths of blur, as shares of the longer side: a pixel's surroundings, and the sensor's noise.
SURROUNDINGS = 1 / 32
NOISE = 1 / 427
# What is nearer than its surroundings by this share of the usual distance is drawn dark.
RAISED = 0.02
# Dark grey on light grey made OWL-ViT about twice as sure of a tool as a colour scale did.
FLAT_GREY, RAISED_GREY = 0.85, 0.1
LIGHT = (-0.3, -0.4, 0.866)


def draw_relief(depth: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Height x width x 3 bytes: light grey, dark where a surface stands out, and lit from the upper left.

    Only ratios of distances count, so the unit does not. A table is light however it is tilted, so a tool looks the
    same anywhere on it.
    """
    usual, far = np.quantile(depth[measured], (0.5, 0.98)).tolist()
    measured = measured & (depth <= 2 * far)
    # In inverse depth a plane is linear, and a blur leaves it as it is.
    near = _filled(usual / np.where(measured, depth.clip(usual / 50), np.inf), measured)
    zoom = min(LARGEST_SIDE / max(depth.shape), 1)
    near = ndimage.median_filter(_resized(near, *(max(round(side * zoom), 1) for side in depth.shape)), 3)
    side = max(near.shape)

    raised = np.tanh((near - ndimage.gaussian_filter(near, side * SURROUNDINGS, mode="nearest")) / RAISED)
    grey = FLAT_GREY + (RAISED_GREY - FLAT_GREY) * raised.clip(0, 1)
    # A camera's focal length is about the longer side, which makes these the slopes of the surface.
    distance, noise = -np.log(near) * side, max(side * NOISE, 1)
    across, down = (
        ndimage.gaussian_filter1d(ndimage.gaussian_filter1d(distance, noise, 1 - axis), noise, axis, order=1)
        for axis in (1, 0)
    )
    lit = (LIGHT[0] * across + LIGHT[1] * down + LIGHT[2]) / np.sqrt(across**2 + down**2 + 1)
    pixels = (grey * (0.3 + 0.7 * lit.clip(0, 1)) * 255).round().astype(np.uint8)
    return np.asarray(Image.fromarray(pixels).resize(depth.shape[::-1], Image.Resampling.BILINEAR).convert("RGB"))


def _filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fills holes smoothly from ever coarser copies. Their nearest pixels would draw edges that are not there."""
    if known.all():
        return values
    half = [(side + 1) // 2 for side in values.shape]
    weight = _resized(known, *half)
    coarse = _filled(_resized(np.where(known, values, 0), *half) / np.maximum(weight, 1e-6), weight > 0)
    return np.where(known, values, _resized(coarse, *values.shape))


def _resized(values: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((width, height), Image.Resampling.BILINEAR))

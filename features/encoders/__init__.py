"""Encoders by name."""

from .base import Embeddings, Encoder
from .clip import DEFAULT_CLIP, Clip
from .regions import RegionEncoder

__all__ = ["Embeddings", "Encoder", "default_encoders", "encoder_named"]


def encoder_named(name: str) -> Encoder:
    if name == "regions":
        return RegionEncoder()
    source = DEFAULT_CLIP if name == "clip" else name
    return Clip(source, source)


def default_encoders(detector: str) -> list[str]:
    """Crops, and the regions too where the detector yields them for free."""
    return [DEFAULT_CLIP, "regions"] if detector == "owlvit" else [DEFAULT_CLIP]

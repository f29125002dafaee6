"""Encoders by name."""

from .base import Embeddings, Encoder
from .clip import Clip
from .clip_names import DEFAULT_CLIP, clip_name
from .regions import RegionEncoder

__all__ = ["Embeddings", "Encoder", "default_encoders", "encoder_named"]


def encoder_named(name: str) -> Encoder:
    if name == "regions":
        return RegionEncoder()
    source = clip_name(name)
    return Clip(str(source), source.id)


def default_encoders(detector: str) -> list[str]:
    """Crops, and the regions too where the detector yields them for free."""
    return [DEFAULT_CLIP, "regions"] if detector.startswith("owlvit") else [DEFAULT_CLIP]

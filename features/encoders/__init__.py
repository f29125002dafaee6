"""Encoders by name."""

from .base import Embeddings, Encoder
from .clip import Clip
from .clip_names import DEFAULT_CLIP, clip_name
from .regions import RegionEncoder

__all__ = ["Embeddings", "Encoder", "default_encoders", "encoder_named"]

ENCODERS = {"regions": RegionEncoder}


def encoder_named(name: str) -> Encoder:
    """A built-in encoder, or else any model of open_clip."""
    if name in ENCODERS:
        return ENCODERS[name]()
    source = clip_name(name)
    return Clip(str(source), source.id)


def default_encoders(detector: str) -> list[str]:
    """Crops, and the regions too where the detector yields them for free."""
    return [DEFAULT_CLIP, "regions"] if detector.startswith("owlvit") else [DEFAULT_CLIP]

"""Encoders by name."""

from collections.abc import Sequence

from .base import Embeddings, Encoder
from .clip import Clip, Siglip
from .clip_names import DEFAULT_CLIP, clip_name
from .dinov2 import Dinov2
from .regions import RegionEncoder

__all__ = ["Embeddings", "Encoder", "default_encoders", "encoder_named", "with_text"]

ENCODERS = {"regions": RegionEncoder, "siglip": Siglip, "dinov2": Dinov2}


def encoder_named(name: str) -> Encoder:
    """A built-in encoder, or else any model of open_clip."""
    if name in ENCODERS:
        return ENCODERS[name]()
    source = clip_name(name)
    return Clip(str(source), source.id)


def with_text(encoders: Sequence[Encoder]) -> list[Encoder]:
    """Those that embed texts too."""
    return [encoder for encoder in encoders if not isinstance(encoder, Dinov2)]


def default_encoders(detector: str) -> list[str]:
    """Crops, and the regions too where the detector yields them for free. `NAME@N` embeds a photo's best N boxes."""
    if not any(part.startswith("owlvit") for part in detector.split("+")):
        return [DEFAULT_CLIP]
    return [f"{DEFAULT_CLIP}@16", "regions", "siglip@12", "dinov2@40"] if "+" in detector else [DEFAULT_CLIP, "regions"]

"""Detectors by name."""

from ...domain.errors import unknown
from .base import Detections, Detector
from .detr import Detr
from .owlvit import OwlVit

__all__ = ["DEFAULT_DETECTOR", "Detections", "Detector", "detector_named"]

DEFAULT_DETECTOR = "owlvit"
DETECTORS = {"owlvit": OwlVit, "detr": Detr}


def detector_named(name: str) -> Detector:
    if name not in DETECTORS:
        raise unknown("detector", name, DETECTORS)
    return DETECTORS[name]()

"""Detectors by name."""

from pathlib import Path

from ...domain.errors import unknown
from ..labels.coco_classes import COCO_CLASSES
from ..regions import WEIGHTS as OWLVIT_WEIGHTS
from ..runtime.weights import local_path
from .base import Detections, Detector
from .detectron import detectron_detector
from .detr import Detr
from .merged import ID_SEPARATOR
from .owlvit import OwlVit, TiledOwlVit
from .transformers_hub import transformers_detector
from .yolo import yolo_detector

__all__ = ["DEFAULT_DETECTOR", "Detections", "Detector", "detector_named", "known_classes"]

DEFAULT_DETECTOR = "owlvit+detr"
DETECTORS = {"owlvit": OwlVit, "owlvit-tiled": TiledOwlVit, "detr": Detr}
HUB_NAMES = {OWLVIT_WEIGHTS: OwlVit, Detr.id: Detr}
LIBRARIES = {"transformers": transformers_detector, "detectron2": detectron_detector, "yolo": yolo_detector}


def detector_named(name: str) -> Detector:
    """A built-in detector, or `LIBRARY:MODEL`. The library may be left out where the name shows it."""
    if kind := DETECTORS.get(name) or HUB_NAMES.get(name):
        return kind()
    library, _, model = name.partition(":")
    if library in LIBRARIES and model:
        return LIBRARIES[library](model)
    if Path(name).suffix == ".pt":
        return yolo_detector(name)
    if "/" in name or local_path(name):
        return transformers_detector(name)
    others = ["detectron2:x101-fpn", "detectron2:CONFIG[,WEIGHTS]", "yolo:NAME", "yolo:FILE", "transformers:NAME"]
    raise unknown("detector", name, [*DETECTORS, *others, "transformers:FOLDER"])


def known_classes(detector_id: str) -> tuple[str, ...]:
    """The classes that a detector is known to look for, so that it speaks against one by not naming it."""
    return tuple(COCO_CLASSES.values()) if Detr.id in detector_id.split(ID_SEPARATOR) else ()

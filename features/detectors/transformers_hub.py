"""Any detector that transformers loads, by hub name or local folder."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...domain.errors import AffordexError
from ..images.photos import Photo
from ..runtime.runners import has_cuda
from ..runtime.weights import local_id, local_path
from .base import Detections

PREFIX = "transformers:"


@dataclass(frozen=True)
class TransformersDetector:
    name: str
    id: str
    min_confidence: float = 0.05

    def load(self, exact: bool) -> str:
        from ..networks.detection import detection_model

        detection_model(self.name.removeprefix(PREFIX), self.id)
        return "cuda-f16" if has_cuda() and not exact else "exact"

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        from ..networks.detection import detection_model

        model = detection_model(self.name.removeprefix(PREFIX), self.id)
        return [model.detect(photo, exact) for photo in photos]


def transformers_detector(source: str) -> TransformersDetector:
    if not (folder := local_path(source)):
        return TransformersDetector(PREFIX + source, PREFIX + source)
    if not (folder / "config.json").is_file():
        raise AffordexError(f"{folder} is no transformers model: that is a folder with a config.json.")
    return TransformersDetector(f"{PREFIX}{folder}", PREFIX + local_id([folder]))

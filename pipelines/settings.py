"""A dataset's feature settings: from the options of a build, and back to the models that they name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..domain.errors import AffordexError, UsageError
from ..domain.ids import file_id
from ..features.detectors import DEFAULT_DETECTOR, Detections, Detector, detector_named
from ..features.detectors.base import KEPT_BOXES
from ..features.encoders import Encoder, default_encoders, encoder_named
from ..features.extract import Recipe
from ..features.photos import Photo
from ..store.catalogue import EncoderSetting, FeatureSettings

IMPORTED = "imported"
NO_DETECTOR = (
    "This dataset's boxes came from a file, so there is no detector for new photos. "
    "Build with --detections again, or with --detector."
)


@dataclass(frozen=True)
class ImportedDetector:
    """Stands for the detector whose boxes came from a `--detections` file."""

    id: str
    name: str = IMPORTED
    min_confidence: float = 0.0

    def load(self, exact: bool) -> str:
        return IMPORTED

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        raise AffordexError(NO_DETECTOR)


def choose_settings(
    kept: FeatureSettings | None = None,
    detector: str | None = None,
    detections: Path | None = None,
    encoders: Sequence[str] = (),
    max_boxes: int | None = None,
    min_confidence: float | None = None,
    exact: bool | None = None,
    depth: bool = False,
) -> FeatureSettings:
    """What is given, else what the dataset has kept, else the defaults."""
    if detector and detections:
        raise UsageError("Give --detector or --detections, not both.")
    if max_boxes is not None and not 1 <= max_boxes <= KEPT_BOXES:
        raise UsageError(f"--max-boxes is from 1 to {KEPT_BOXES}.")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UsageError("--min-confidence is from 0 to 1.")
    if depth and kept and not kept.depth:
        raise UsageError("This dataset holds colour photos. Give depth maps a dataset of their own, with --dataset.")
    before = _detector(kept) if kept else detector_named(DEFAULT_DETECTOR)
    chosen = detector_named(detector) if detector else before
    if detections:
        chosen = ImportedDetector(f"{IMPORTED}@{file_id(detections)[:16]}")
    # What was the old detector's default follows the detector. What the user chose stays.
    if kept and not encoders and [encoder.name for encoder in kept.encoders] != default_encoders(before.name):
        encoders = [encoder.name for encoder in kept.encoders]
    if kept and min_confidence is None and kept.min_confidence != before.min_confidence:
        min_confidence = kept.min_confidence
    by_id = {encoder.id: encoder for encoder in map(encoder_named, encoders or default_encoders(chosen.name))}
    return FeatureSettings(
        chosen.name,
        chosen.id,
        tuple(EncoderSetting(encoder.name, encoder.id, encoder.crops) for encoder in by_id.values()),
        max_boxes or (kept.max_boxes if kept else KEPT_BOXES),
        float(chosen.min_confidence if min_confidence is None else min_confidence),
        bool(kept and kept.exact) if exact is None else exact,
        kept.depth if kept else depth,
    )


def recipe_of(settings: FeatureSettings) -> Recipe:
    return Recipe(
        _detector(settings), encoders_of(settings), settings.max_boxes, settings.min_confidence, settings.exact
    )


def encoders_of(settings: FeatureSettings) -> list[Encoder]:
    return [encoder_named(encoder.name) for encoder in settings.encoders]


def _detector(settings: FeatureSettings) -> Detector:
    if settings.detector == IMPORTED:
        return ImportedDetector(settings.detector_id)
    return detector_named(settings.detector)

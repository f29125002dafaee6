"""A dataset's feature settings: from the options of a build, and back to the models that they name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import AffordexError, UsageError
from ...domain.ids import file_id
from ...features import own
from ...features.detectors import DEFAULT_DETECTOR, Detections, Detector, detector_named
from ...features.detectors.base import KEPT_BOXES
from ...features.detectors.merged import PLUS, Merged
from ...features.encoders import Encoder, default_encoders, encoder_named
from ...features.encoders.dinov2 import Dinov2
from ...features.extract import Recipe
from ...features.images.photos import Photo
from ...features.runtime.weights import LOCAL
from ...store.catalogue import EncoderSetting, FeatureSettings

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
    detector: str | own.OwnDetector | None = None,
    detections: Path | None = None,
    encoders: Sequence[str | own.OwnEncoder] = (),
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
    given = encoders if isinstance(encoders, Sequence) and not isinstance(encoders, str) else [encoders]
    if detections:
        chosen = ImportedDetector(f"{IMPORTED}@{file_id(detections)[:16]}")
    else:
        # Regions describe OWL-ViT's own boxes, and whoever asks for them without CLIP wants speed.
        names = {str(encoder).partition("@")[0] for encoder in given}
        default = "owlvit" if names - {"dinov2", "siglip"} == {"regions"} else DEFAULT_DETECTOR
        chosen = _kept_detector(kept) if kept and not detector else _detector(detector or default)
    # What was the old detector's default follows the detector. What the user chose stays.
    if kept and not encoders and list(map(str, kept.encoders)) != default_encoders(kept.detector):
        encoders_of(kept)
        models = kept.encoders
    else:
        models = map(_encoder_setting, given if encoders else default_encoders(chosen.name))
    if kept and min_confidence is None and (kept.detector_id == chosen.id or _chose_confidence(kept)):
        min_confidence = kept.min_confidence
    by_id = {encoder.id: encoder for encoder in models}
    if set(by_id) == {Dinov2.id}:
        raise UsageError("The encoder dinov2 has no text side. Give another with it, such as --encoder regions.")
    return FeatureSettings(
        chosen.name,
        chosen.id,
        tuple(by_id.values()),
        max_boxes or (kept.max_boxes if kept else KEPT_BOXES),
        float(chosen.min_confidence if min_confidence is None else min_confidence),
        bool(kept and kept.exact) if exact is None else exact,
        kept.depth if kept else depth,
    )


def recipe_of(settings: FeatureSettings) -> Recipe:
    limits = {encoder.id: encoder.boxes for encoder in settings.encoders if encoder.boxes}
    detector, encoders = _kept_detector(settings), encoders_of(settings)
    return Recipe(detector, encoders, settings.max_boxes, settings.min_confidence, settings.exact, limits)


def encoders_of(settings: FeatureSettings) -> list[Encoder]:
    encoders = [_encoder(kept.name) for kept in settings.encoders]
    for encoder, kept in zip(encoders, settings.encoders, strict=True):
        _require_unchanged("encoder", encoder, kept.id)
    return encoders


def require_same_features(whose: str, needed: FeatureSettings, other: str, offered: FeatureSettings) -> None:
    """Vectors of two encoders never meet, and one detector's confidences do not mean another's."""
    if lacking := [encoder.name for encoder in needed.encoders if encoder.id not in {e.id for e in offered.encoders}]:
        flags = " ".join(f"--encoder {encoder}" for encoder in needed.encoders)
        raise AffordexError(f"{whose} uses the encoder {lacking[0]}, which {other} lacks. Build it with {flags}.")
    if needed.depth != offered.depth:
        kinds = ("colour photos", "depth maps")
        raise AffordexError(f"{whose} is for {kinds[needed.depth]}, and {other} has {kinds[offered.depth]}.")
    if needed.detector_id != offered.detector_id:
        raise AffordexError(
            f"{whose} uses the detector {needed.detector_id}, and {other} has {offered.detector_id}. "
            "Build both with the same one."
        )


def _kept_detector(settings: FeatureSettings) -> Detector:
    if settings.detector == IMPORTED:
        return ImportedDetector(settings.detector_id)
    detector = _detector(settings.detector)
    _require_unchanged("detector", detector, settings.detector_id)
    return detector


def _detector(given: str | own.OwnDetector) -> Detector:
    name = given if isinstance(given, str) else own.register(given)
    # A file's name may have a plus in it too.
    if len(parts := name.split(PLUS)) > 1 and all(parts) and not os.path.exists(name.split(":", 1)[-1].split(",")[0]):  # noqa: PTH110
        return Merged(tuple(map(_detector, dict.fromkeys(parts))))
    return own.own_detector(name) if name.startswith(own.PREFIX) else detector_named(name)


def _encoder_setting(given: str | own.OwnEncoder) -> EncoderSetting:
    limited = re.fullmatch(r"(.+)@(\d{1,3})", given) if isinstance(given, str) else None
    if limited and not 1 <= int(limited[2]) <= KEPT_BOXES:
        raise UsageError(f"In --encoder NAME@N, N is from 1 to {KEPT_BOXES}.")
    encoder = _encoder(limited[1] if limited else given)
    return EncoderSetting(encoder.name, encoder.id, encoder.crops, int(limited[2]) if limited else None)


def _encoder(given: str | own.OwnEncoder) -> Encoder:
    name = given if isinstance(given, str) else own.register(given)
    return own.own_encoder(name) if name.startswith(own.PREFIX) else encoder_named(name)


def _require_unchanged(kind: str, model: Detector | Encoder, kept_id: str) -> None:
    if model.id != kept_id and (LOCAL in kept_id or own.PREFIX in kept_id):
        raise AffordexError(
            f"The {kind} {model.name} has changed since it made these features. Put the old one back, "
            f"or build with --{kind} {model.name} to make new features beside the old."
        )


def _chose_confidence(settings: FeatureSettings) -> bool:
    try:
        return settings.min_confidence != _kept_detector(settings).min_confidence
    except AffordexError:
        # A detector that is gone must not stand in the way of choosing another.
        return False

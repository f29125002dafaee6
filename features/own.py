"""Detectors and encoders that a Python user writes. What they return is checked before it is stored."""

import functools
import os
import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from ..domain.errors import AffordexError, UsageError
from .detectors import Detections, Detector
from .encoders import Embeddings, Encoder
from .encoders.clip import crop_views
from .images.photos import Photo
from .images.views import batched
from .runtime.network import BATCH

PREFIX = "python:"


class OwnDetector(Protocol):
    """It may also have a `min_confidence`, the default for its datasets."""

    name: str
    """Stands for its weights: another model needs another name."""

    def detect(self, image: Image.Image, /) -> Sequence[Any]:
        """N boxes as x, y, w, h in pixels, N confidences in 0..1, and optionally N class names."""
        ...


class OwnEncoder(Protocol):
    """It may also have a `side`, of its crops (224), and a `scale`, from a cosine to a logit (100)."""

    name: str
    """Stands for its weights: another model needs another name."""

    def embed_images(self, images: list[Image.Image], /) -> Any:
        """N x D numbers, for N square crops."""
        ...

    def embed_texts(self, texts: list[str], /) -> Any:
        """T x D numbers, in the same space."""
        ...


_detectors: dict[str, Detector] = {}
_encoders: dict[str, Encoder] = {}


def register(model: OwnDetector | OwnEncoder) -> str:
    """Makes a detector or an encoder known to this process, and gives the name by which datasets know it."""
    own: Any = model
    detects, embeds = hasattr(own, "detect"), hasattr(own, "embed_images") and hasattr(own, "embed_texts")
    if not (isinstance(getattr(own, "name", None), str) and own.name.strip() and (detects or embeds)):
        raise UsageError(
            "A detector of your own has a `name` and `detect(image)`. "
            "An encoder has a `name`, `embed_images(images)` and `embed_texts(texts)`."
        )
    name = PREFIX + own.name
    if detects:
        _detectors[name] = _CheckedDetector(own, name, name, getattr(own, "min_confidence", 0.0))
    if embeds:
        width = _unit_vectors(name, own.embed_texts(["a photo"]), 1).shape[1]
        _encoders[name] = _CheckedEncoder(own, name, f"{name}/{width}", width)
    return name


def own_detector(name: str) -> Detector:
    return _registered(_detectors, "detector", name)


def own_encoder(name: str) -> Encoder:
    return _registered(_encoders, "encoder", name)


def _registered(models: dict[str, Any], kind: str, name: str) -> Any:
    # A store names a model, and never code to run. Only the user's own environment does that.
    if name not in models:
        for file in filter(None, os.environ.get("AFFORDEX_PLUGINS", "").split(os.pathsep)):
            _run_plugin(file)
    if name not in models:
        raise AffordexError(
            f"No {kind} is registered as {name}. Pass the object to affordex.features.own.register first, "
            "or set AFFORDEX_PLUGINS to a Python file that does."
        )
    return models[name]


@functools.cache
def _run_plugin(file: str) -> None:
    if not Path(file).is_file():
        raise AffordexError(f"AFFORDEX_PLUGINS names {file}, and there is no such file.")
    runpy.run_path(file)


@dataclass(frozen=True, eq=False)
class _CheckedDetector:
    own: OwnDetector
    name: str
    id: str
    min_confidence: float

    def load(self, exact: bool) -> str:
        return "exact"

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        # A copy, so that a detector that draws on its image leaves the crops alone.
        return [self._checked(self.own.detect(photo.image.copy())) for photo in photos]

    def _checked(self, found: Any) -> Detections:
        if not isinstance(found, tuple | list) or len(found) not in (2, 3):
            raise AffordexError(f"{self.name} must return (boxes, confidences) or (boxes, confidences, classes).")
        boxes, confidence = _numbers(self.name, found[0]), _numbers(self.name, found[1])
        boxes = boxes if boxes.size else boxes.reshape(0, 4)
        if confidence.ndim != 1 or boxes.shape != (len(confidence), 4):
            raise AffordexError(
                f"{self.name} must return N x 4 boxes and N confidences, not {boxes.shape} and {confidence.shape}."
            )
        if (boxes[:, 2:] < 0).any() or (confidence < 0).any() or (confidence > 1).any():
            raise AffordexError(f"{self.name} must return boxes as x, y, w, h, and confidences in 0..1.")
        classes = list(found[2]) if len(found) == 3 and found[2] is not None else [None] * len(boxes)
        if len(classes) != len(boxes) or not all(isinstance(name, str | None) for name in classes):
            raise AffordexError(f"{self.name} must return one class for each box, as a name or None.")
        return Detections(boxes, confidence, [str(name) if name else None for name in classes])


@dataclass(frozen=True, eq=False)
class _CheckedEncoder:
    own: OwnEncoder
    name: str
    id: str
    width: int
    crops: bool = True

    def load(self, exact: bool) -> str:
        return "exact"

    def embed(self, photos: Sequence[Photo], boxes: Sequence[np.ndarray], exact: bool) -> Embeddings:
        views = crop_views(photos, boxes, getattr(self.own, "side", 224), Image.Resampling.BICUBIC)
        batches = ([Image.fromarray(view.pixels()) for view in batch] for batch in batched(views, lambda _: BATCH))
        vectors = np.concatenate([self._checked(self.own.embed_images(batch), len(batch)) for batch in batches])
        scale = np.full(len(vectors), getattr(self.own, "scale", 100), np.float32)
        return Embeddings(vectors, scale, np.zeros_like(scale))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        batches = [list(texts[start : start + BATCH]) for start in range(0, len(texts), BATCH)]
        return np.concatenate([self._checked(self.own.embed_texts(batch), len(batch)) for batch in batches])

    def _checked(self, given: Any, count: int) -> np.ndarray:
        vectors = _unit_vectors(self.name, given, count)
        if vectors.shape[1] != self.width:
            raise AffordexError(f"{self.name} must keep to one width, and gave {self.width} and {vectors.shape[1]}.")
        return vectors


def _unit_vectors(name: str, given: Any, count: int) -> np.ndarray:
    vectors = _numbers(name, given)
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise AffordexError(f"{name} must return {count} x D numbers for {count} inputs, not {vectors.shape}.")
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-30))


def _numbers(name: str, given: Any) -> np.ndarray:
    try:
        numbers = np.asarray(given.detach().float().cpu().numpy() if hasattr(given, "detach") else given, np.float32)
    except (TypeError, ValueError):
        raise AffordexError(f"{name} returned a {type(given).__name__} that is not an array of numbers.") from None
    if not np.isfinite(numbers).all():
        raise AffordexError(f"{name} returned a number that is not finite.")
    return numbers

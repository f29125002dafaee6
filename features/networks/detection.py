"""Runs a transformers detector between its own pre- and post-processing."""

import functools
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from ...domain.boxes import from_corners, suppress
from ...domain.errors import AffordexError
from ..detectors.base import KEPT_BOXES, Detections
from ..detectors.owlvit import OVERLAP
from ..images.photos import Photo
from ..runtime.runners import has_cuda
from .hub import pretrained
from .owlvit import GENERAL_WORDS


class FixedClasses:
    """A detector with classes of its own."""

    def __init__(self, source: str) -> None:
        self.model = _ready(pretrained(transformers.AutoModelForObjectDetection, source))
        self.processor = pretrained(transformers.AutoImageProcessor, source)

    def detect(self, photo: Photo, exact: bool) -> Detections:
        output = _run(self.model, self.processor, exact, images=photo.image)
        found = self.processor.post_process_object_detection(output, threshold=0.0, target_sizes=[photo.size[::-1]])[0]
        classes = [self.model.config.id2label[label] for label in found["labels"].tolist()]
        return Detections(from_corners(found["boxes"].cpu().numpy()), found["scores"].cpu().numpy(), classes)


class OpenVocabulary:
    """A detector that is asked in words. It gets general ones, and so proposes any object without a class."""

    def __init__(self, source: str) -> None:
        self.model = _ready(pretrained(transformers.AutoModelForZeroShotObjectDetection, source))
        self.processor = pretrained(transformers.AutoProcessor, source)
        caption = "a photo of a " if self.model.config.model_type.startswith("owl") else ""
        self.words = [caption + word for word in GENERAL_WORDS]

    def detect(self, photo: Photo, exact: bool) -> Detections:
        output = _run(self.model, self.processor, exact, images=photo.image, text=[self.words])
        found = self.processor.post_process_grounded_object_detection(
            output, threshold=0.0, target_sizes=[photo.size[::-1]]
        )[0]
        boxes, confidence = from_corners(found["boxes"].cpu().numpy()), found["scores"].cpu().numpy()
        kept = suppress(boxes, confidence, OVERLAP, KEPT_BOXES)
        return Detections(boxes[kept], confidence[kept], [None] * len(kept))


@functools.cache
def detection_model(source: str, identity: str) -> FixedClasses | OpenVocabulary:
    """Loaded once a process for each `identity`, which changes with the files at `source`."""
    kind = pretrained(transformers.AutoConfig, source).model_type
    if kind in modeling_auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        return FixedClasses(source)
    if kind in modeling_auto.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        return OpenVocabulary(source)
    raise AffordexError(f"{source} is a {kind} model, which is not an object detector.")


def _ready(model: Any) -> Any:
    return model.eval().to("cuda" if has_cuda() else "cpu")


def _run(model: Any, processor: Any, exact: bool, **given: Any) -> Any:
    inputs = processor(**given, input_data_format="channels_first", return_tensors="pt").to(model.device)
    half = has_cuda() and not exact
    with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=half):
        output = model(**inputs)
    # A box with such a score would be dropped in silence. Minus infinity only masks a word that was not asked.
    if not ((output.logits < torch.inf).all() and output.pred_boxes.isfinite().all()):
        cause = (
            "overflows in half precision. --exact runs it in float32" if half else "gives scores that are no numbers"
        )
        raise AffordexError(f"The detector {cause}.")
    # Half precision cannot hold the coordinates of a large photo.
    for key, value in output.items():
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            output[key] = value.float()
    return output

"""detectron2's models, named `detectron2:CONFIG[,WEIGHTS[,CLASSES]]`."""

import functools
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from ...domain.boxes import from_corners
from ...domain.errors import AffordexError, UsageError
from ..images.photos import Photo
from ..runtime.weights import cause_of, local_file, local_id, local_path
from .base import Detections
from .detectron_process import PredictorProcess
from .detectron_worker import Predictor

PREFIX = "detectron2:"
SHORT_NAMES = {
    "x101-fpn": "COCO-Detection/faster_rcnn_X_101_32x8d_FPN_3x.yaml",
    "rpn": "COCO-Detection/rpn_R_50_FPN_1x.yaml",
}


@dataclass(frozen=True)
class Detectron:
    name: str
    id: str
    config: str
    """A zoo name or an absolute path."""
    weights: str
    """Empty for those of the zoo or the config."""
    classes: tuple[str, ...]
    """Empty for those of the data set that the config names."""
    min_confidence: float = 0.05

    def load(self, exact: bool) -> str:
        _loaded(self)
        return "exact"

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        predictor, names = _loaded(self)
        detections = []
        for photo in photos:
            try:
                found = predictor(np.asarray(photo.image))
            except (RuntimeError, OSError) as error:
                raise AffordexError(f"The detector {self.name} stopped ({cause_of(error)}).") from error
            boxes, indices = from_corners(np.reshape(found["corners"], (-1, 4))), found["classes"]
            classes = [None] * len(boxes) if indices is None else [names[int(index)] for index in indices]
            detections.append(Detections(boxes, np.array(found["confidence"]), classes))
        return detections


def detectron_detector(source: str) -> Detectron:
    if source.count(",") > 2 or source.startswith(",") or not source:
        raise UsageError(f"Name the model as {PREFIX}CONFIG[,WEIGHTS[,CLASSES]], such as {PREFIX}x101-fpn.")
    config, weights, classes = [*source.split(","), "", ""][:3]
    config = SHORT_NAMES.get(config.lower(), config)
    configs: list[Path] = []
    if file := local_path(config):
        config, (configs, named) = str(file), _read_config(file)
        # A path in a config is relative to where training ran: here, or beside the config.
        if not weights and named and "://" not in named:
            beside = file.parent / Path(named).name
            weights = str(beside) if beside.is_file() and not Path(named).is_file() else named
    elif not config.endswith((".yaml", ".py")):
        config += ".yaml"
    weights, classes = (str(local_file(path)) if path else "" for path in (weights, classes))
    files = [*configs, *map(Path, filter(None, (weights, classes)))]
    identity = ",".join([*([] if configs else [config]), *([local_id(files)] if files else [])])
    name = ",".join([config, weights, classes]).rstrip(",")
    lines = Path(classes).read_text("utf-8-sig", "replace").splitlines() if classes else []
    return Detectron(PREFIX + name, PREFIX + identity, config, weights, tuple(filter(None, map(str.strip, lines))))


def _read_config(file: Path) -> tuple[list[Path], str]:
    """The file and those that it is based on, and the weights that they name."""
    files, weights = [file], ""
    while file.suffix != ".py":
        try:
            settings = yaml.load(file.read_bytes(), yaml.BaseLoader)
            weights, base = weights or settings.get("MODEL", {}).get("WEIGHTS", ""), settings.get("_BASE_")
        except (OSError, yaml.YAMLError, AttributeError) as error:
            raise AffordexError(f"{file} is not a detectron2 config ({cause_of(error)}).") from None
        if not base or "://" in base or (file := (file.parent / Path(base).expanduser()).resolve()) in files:
            break
        files.append(file)
    return files, weights


@functools.cache
def _loaded(detector: Detectron) -> tuple[Predictor | PredictorProcess, Sequence[str]]:
    """The model, and the names of its classes."""
    kind = Predictor if importlib.util.find_spec("detectron2") else PredictorProcess
    try:
        predictor = kind(detector.config, detector.weights)
    except AffordexError:
        raise
    except Exception as error:
        advice = "" if detector.weights else f" For weights in a local file, use {PREFIX}CONFIG,WEIGHTS."
        raise AffordexError(f"The model {detector.name} could not be loaded ({cause_of(error)}).{advice}") from error
    known = predictor.describe()
    if detector.classes and len(detector.classes) != known["count"]:
        raise AffordexError(f"{detector.name} has {known['count']} classes, and {len(detector.classes)} are named.")
    return predictor, detector.classes or known["names"] or [f"class {index}" for index in range(known["count"])]

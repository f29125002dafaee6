"""Ultralytics' models, which are an optional extra because of their licence."""

import contextlib
import functools
import importlib.util
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from ...domain.boxes import from_corners
from ...domain.errors import AffordexError
from ..images.photos import Photo
from ..runtime.cache import cached_folder, working_folder
from ..runtime.runners import has_cuda
from ..runtime.weights import load_weights, local_id, local_path
from .base import KEPT_BOXES, Detections

PREFIX = "yolo:"
# What Ultralytics itself uses when it measures AP.
LOWEST_CONFIDENCE = 0.001

_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Yolo:
    name: str
    id: str
    min_confidence: float = 0.05

    def load(self, exact: bool) -> str:
        _model(self)
        return "exact"

    def detect(self, photos: Sequence[Photo], exact: bool) -> list[Detections]:
        model, found = _model(self), []
        for photo in photos:
            result = _predict(model, photo.image)
            # Of a rotated box, `xyxy` is the upright box around it.
            boxes = (result.obb if result.boxes is None else result.boxes).cpu().numpy()
            classes = [result.names[int(index)] for index in boxes.cls]
            found.append(Detections(from_corners(boxes.xyxy), boxes.conf, classes))
        return found


def yolo_detector(source: str) -> Yolo:
    """`source` is a file of weights, an exported model, or the name of one of Ultralytics' own, such as `yolov8x`."""
    if source.lower().endswith((".yaml", ".yml")):
        raise AffordexError(f"{source} describes a network without its weights. Give a .pt file.")
    if path := local_path(source):
        return Yolo(f"{PREFIX}{path}", PREFIX + local_id([path]))
    # Without its suffix, the name does not come to mean a file that the user later puts in the working folder.
    name = PREFIX + source.removesuffix(".pt")
    return Yolo(name, name)


@functools.cache
def _model(detector: Yolo) -> Any:
    ultralytics, source = _ultralytics(), detector.name.removeprefix(PREFIX)

    def load(weights: str, offline: bool) -> Any:
        path = Path(weights) if Path(weights).is_absolute() else _downloaded(weights, offline)
        if path.suffix == ".pt":
            # Ultralytics edits names, dropping quotes for one, and looks online for a file that it then misses.
            with tempfile.TemporaryDirectory() as folder:
                model = ultralytics.YOLO(shutil.copyfile(path, Path(folder, "weights.pt")))
        else:
            model = ultralytics.YOLO(path)
        if model.task not in ("detect", "segment", "pose", "obb"):
            raise AffordexError(f"{source} is a model for the task {model.task}, which finds no boxes.")
        _predict(model, Image.new("RGB", (640, 32)))
        return model

    return load_weights(source if Path(source).is_absolute() else f"{source}.pt", load)


def _predict(model: Any, image: Image.Image) -> Any:
    import torch

    with _one_at_a_time:
        # Ultralytics leaves torch with fewer threads than the machine has.
        threads, device = torch.get_num_threads(), 0 if has_cuda() else "cpu"
        results = model.predict(image, conf=LOWEST_CONFIDENCE, max_det=KEPT_BOXES, device=device, verbose=False)
        torch.set_num_threads(threads)
    return results[0]


def _downloaded(name: str, offline: bool) -> Path:
    downloads = importlib.import_module("ultralytics.utils.downloads")
    if name not in downloads.GITHUB_ASSETS_NAMES:
        raise AffordexError(f"{name} is neither a file here nor one of Ultralytics' models, such as yolov8x.pt.")

    def download(folder: Path) -> None:
        if offline or not Path(downloads.attempt_download_asset(folder / name, progress=False)).is_file():
            raise FileNotFoundError("no file arrived")

    return cached_folder(f"ultralytics-{name}", download) / name


@functools.cache
def _ultralytics() -> Any:
    if not importlib.util.find_spec("ultralytics"):
        raise AffordexError("YOLO models need Ultralytics, which is under the AGPL: pip install 'affordex[yolo]'.")
    # Ultralytics reads these when it is imported. Offline, it makes no online check and sends no analytics.
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
    os.environ["YOLO_CONFIG_DIR"] = str(working_folder("ultralytics-settings"))
    os.environ.setdefault("ULTRALYTICS_SAFE_LOAD", "1")
    # Importing it would otherwise hold torch, and every process that starts later, to one thread.
    importlib.import_module("torch")
    threads_chosen, open_image = "OMP_NUM_THREADS" in os.environ, Image.open
    try:
        with contextlib.redirect_stdout(sys.stderr):
            importlib.import_module("ultralytics.models")
    except ImportError as error:
        raise AffordexError(
            f"Ultralytics cannot be imported ({error}). Without a desktop, it needs opencv-python-headless."
        ) from error
    finally:
        # Its own `Image.open` answers a broken photo by trying to install a decoder.
        Image.open = open_image
        if not threads_chosen:
            os.environ.pop("OMP_NUM_THREADS", None)
    # A program may have imported it earlier, with analytics on.
    importlib.import_module("ultralytics.utils.events").events.enabled = False
    return sys.modules["ultralytics"]

"""Runs a detectron2 model. It imports nothing of Affordex, so the Python of another environment can run it.

As a program, it takes a config and its weights as arguments, and answers with a line of JSON: first when it is ready,
then for each line `height width` and the RGB bytes that follow it. It ends when its input does.
"""
# pyright: reportMissingImports=false

import json
import logging
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


class Predictor:
    """`config` is a file or a zoo name. Empty `weights` are the zoo's, or those that the file names."""

    def __init__(self, config: str, weights: str) -> None:
        from detectron2 import model_zoo
        from detectron2.data import MetadataCatalog
        from detectron2.data.transforms import AugmentationList
        from detectron2.utils.file_io import PathManager

        # This is iopath's telemetry.
        PathManager.set_logging(False)
        logging.getLogger("fvcore").setLevel(logging.ERROR)
        if not Path(config).is_absolute():
            config, weights = model_zoo.get_config_file(config), weights or model_zoo.get_checkpoint_url(config)
        read = _from_python if config.endswith(".py") else _from_yaml
        model, resizes, self.format, named, dataset = read(config)
        self.model, self.resize = model.eval(), AugmentationList(resizes)
        _load_weights(model, weights or named)
        counts = [part.num_classes for part in model.modules() if getattr(part, "num_classes", None)]
        names = MetadataCatalog.get(dataset).get("thing_classes", []) if dataset else []
        self.count = counts[0] if counts else 0
        self.names = list(names) if len(names) == self.count else []
        self.gpu_fault = move_to_gpu(self.model, lambda: self(np.full((480, 640, 3), 128, np.uint8)))

    def describe(self) -> dict:
        """How many classes the model has, and their names if detectron2 knows them."""
        return {"count": self.count, "names": self.names, "gpu_fault": self.gpu_fault}

    def __call__(self, pixels: np.ndarray) -> dict:
        """Corners, confidences and class indices for H x W x 3 RGB bytes. Proposals have no classes."""
        import torch
        from detectron2.data.transforms import AugInput

        given = AugInput(pixels[:, :, ::-1] if self.format == "BGR" else pixels)
        self.resize(given)
        image = torch.as_tensor(given.image.astype("float32").transpose(2, 0, 1))
        with torch.no_grad():
            output = self.model([{"image": image, "height": pixels.shape[0], "width": pixels.shape[1]}])[0]
        if "instances" in output:
            found = output["instances"]
            boxes, confidence, classes = found.pred_boxes, found.scores, found.pred_classes.tolist()
        else:
            found = output["proposals"]
            boxes, confidence, classes = found.proposal_boxes, found.objectness_logits.sigmoid(), None
        return {"corners": boxes.tensor.tolist(), "confidence": confidence.tolist(), "classes": classes}


def move_to_gpu(model: Any, trial: Callable[[], object]) -> str:
    """Leaves the model on a GPU if it passes a trial there. If it fails, the model is on the CPU, and this says why."""
    import torch

    if torch.cuda.is_available():
        # A GPU that has failed may not give the weights back.
        weights = [(tensor, tensor.data) for tensor in model.parameters()]
        buffers = [
            (part, name, buffer) for part in model.modules() for name, buffer in part.named_buffers(recurse=False)
        ]
        try:
            model.to("cuda")
            trial()
        except Exception as error:  # Drivers fail with errors of several kinds.
            for tensor, data in weights:
                tensor.data = data
            for part, name, buffer in buffers:
                setattr(part, name, buffer)
            return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def _from_yaml(file: str) -> tuple:
    from detectron2.config import get_cfg
    from detectron2.data.transforms import ResizeShortestEdge
    from detectron2.modeling import build_model

    cfg = get_cfg()
    # A config that training wrote out may hold keys of the user's own.
    cfg.set_new_allowed(True)
    cfg.merge_from_file(file)
    model = cfg.MODEL
    if (
        model.META_ARCHITECTURE == "SemanticSegmentor"
        or model.LOAD_PROPOSALS
        or "RRPN" in model.PROPOSAL_GENERATOR.NAME
    ):
        raise ValueError("it does not find upright boxes by itself")
    # Masks and keypoints change no box, and a mask of a large photo is large.
    model.DEVICE, model.MASK_ON, model.KEYPOINT_ON = "cpu", False, False
    model.META_ARCHITECTURE = model.META_ARCHITECTURE.replace("PanopticFPN", "GeneralizedRCNN")
    resize = ResizeShortestEdge(cfg.INPUT.MIN_SIZE_TEST, cfg.INPUT.MAX_SIZE_TEST)
    return build_model(cfg), [resize], cfg.INPUT.FORMAT, model.WEIGHTS, next(iter(cfg.DATASETS.TRAIN), "")


def _from_python(file: str) -> tuple:
    from detectron2.config import LazyConfig, instantiate
    from detectron2.modeling import GeneralizedRCNN

    cfg = LazyConfig.load(file)
    if "sem_seg_head" in cfg.model:
        cfg.model._target_ = GeneralizedRCNN
        del cfg.model.sem_seg_head
    for head in ("mask_in_features", "keypoint_in_features"):
        if head in cfg.model.get("roi_heads", {}):
            cfg.model.roi_heads[head] = None
    mapper, dataset = cfg.dataloader.test.mapper, cfg.dataloader.test.dataset.names
    resizes = [instantiate(resize) for resize in mapper.augmentations]
    dataset = dataset if isinstance(dataset, str) else dataset[0]
    return instantiate(cfg.model), resizes, mapper.image_format, "", dataset


def _load_weights(model: Any, weights: str) -> None:
    from detectron2.checkpoint import DetectionCheckpointer

    class Strict(DetectionCheckpointer):
        # detectron2 only warns, and goes on with random numbers.
        def _log_incompatible_keys(self, incompatible: Any) -> None:
            unfilled = {*incompatible.missing_keys, *(key for key, _, _ in incompatible.incorrect_shapes)}
            if lacking := sorted(unfilled & dict(model.named_parameters()).keys()):
                raise ValueError(f"the weights do not fit {len(lacking)} of its parts, such as {lacking[0]}")

    if not weights:
        raise ValueError("it names no weights")
    Strict(model).load(weights)


def _serve(config: str, weights: str) -> None:
    # Whatever the libraries print must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    try:
        predictor = Predictor(config, weights)
        print(json.dumps(predictor.describe()), file=answers, flush=True)
        while line := sys.stdin.buffer.readline():
            height, width = map(int, line.split())
            pixels = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8).reshape(height, width, 3)
            print(json.dumps(predictor(pixels)), file=answers, flush=True)
    except Exception as error:
        print(json.dumps({"error": str(error) or type(error).__name__}), file=answers, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])

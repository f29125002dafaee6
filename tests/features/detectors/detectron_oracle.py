"""Run by detectron2's Python: saves seeded weights for some configs, and what its own predictor finds with them."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import MetadataCatalog
from detectron2.engine import DefaultPredictor
from PIL import Image

folder = Path(sys.argv[1])
(folder / "base.yaml").write_text(f"""
_BASE_: {model_zoo.get_config_file("COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml")}
MODEL: {{RESNETS: {{DEPTH: 18, RES2_OUT_CHANNELS: 64}}, FPN: {{OUT_CHANNELS: 32}}, ROI_HEADS: {{NUM_CLASSES: 3}}}}
INPUT: {{FORMAT: RGB, MIN_SIZE_TEST: 64}}
""")
(folder / "own.yaml").write_text("_BASE_: base.yaml\nMODEL: {WEIGHTS: output/own.pth}\n")
configs = {
    "x101": model_zoo.get_config_file("COCO-Detection/faster_rcnn_X_101_32x8d_FPN_3x.yaml"),
    "rpn": model_zoo.get_config_file("COCO-Detection/rpn_R_50_FPN_1x.yaml"),
    "mask": model_zoo.get_config_file("COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"),
    "own": str(folder / "own.yaml"),
}
found = {}
for name, file in configs.items():
    torch.manual_seed(0)
    cfg = get_cfg()
    cfg.merge_from_file(file)
    cfg.MODEL.DEVICE, cfg.MODEL.WEIGHTS = "cpu", ""
    predictor = DefaultPredictor(cfg)
    weights = predictor.model.state_dict()
    # Untrained, the signal would overflow on its way through, and no class would pass the threshold.
    factors = {"conv3.norm.weight": 0.2, "stem.conv1.weight": cfg.MODEL.PIXEL_STD[0] / 57, "cls_score.weight": 20}
    for key, values in weights.items():
        values *= next((factor for end, factor in factors.items() if key.endswith(end)), 1)
    torch.save({"model": weights}, folder / f"{name}.pth")
    output = predictor(np.asarray(Image.open(folder / "photos" / "strip.png"))[:, :, ::-1])
    if name == "rpn":
        boxes = output["proposals"]
        found[name] = [boxes.proposal_boxes.tensor.tolist(), boxes.objectness_logits.sigmoid().tolist()]
        found[name].append([None] * len(boxes))
    else:
        boxes = output["instances"]
        names = ["nut", "bolt", "washer"] if name == "own" else MetadataCatalog.get("coco_2017_val").thing_classes
        found[name] = [boxes.pred_boxes.tensor.tolist(), boxes.scores.tolist(), [names[i] for i in boxes.pred_classes]]
(folder / "found.json").write_text(json.dumps(found))

import importlib.util
import json
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
from affordex.domain.errors import AffordexError
from affordex.features.detectors import detector_named
from affordex.features.images.photos import BadPhoto, read_photo
from affordex.pipelines.build import build

needs_ultralytics = pytest.mark.skipif(
    not importlib.util.find_spec("ultralytics"), reason="needs the extra: pip install 'affordex[yolo]'"
)

# Ultralytics changes the process that imports it, so the oracle has its own.
ORACLE = """
import json, sys, torch
from ultralytics import YOLO
torch.manual_seed(0)
model = YOLO("yolov8n.yaml")
network = model.model.train()
network.names = {index: f"thing {index}" for index in range(80)}
# With fresh statistics the signal fades, and every photo would give the same boxes.
for layer in network.modules():
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.momentum = 1
network(torch.rand(2, 3, 128, 128))
model.save(sys.argv[1])
result = YOLO(sys.argv[1]).predict(sys.argv[2], conf=0.001, max_det=100, verbose=False)[0]
boxes = result.boxes
print(json.dumps([boxes.xyxy.tolist(), boxes.conf.tolist(), [result.names[int(index)] for index in boxes.cls]]))
"""


@needs_ultralytics
def test_a_weights_file_gives_the_boxes_that_ultralytics_gives(tmp_path, photo_file, same_boxes, rows, monkeypatch):
    quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0", "YOLO_CONFIG_DIR": str(tmp_path)}
    command = [sys.executable, "-c", ORACLE, tmp_path / "best.pt", photo_file]
    theirs = json.loads(subprocess.check_output(command, env=os.environ | quiet, cwd=tmp_path).splitlines()[-1])
    weights = (tmp_path / "best.pt").rename(tmp_path / "Ann's best.pt")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    # Windows gives most users no leave to make links.
    monkeypatch.setattr(os, "symlink", Mock(side_effect=PermissionError))

    same_boxes(detector_named(str(weights)).detect([read_photo(photo_file)], exact=True)[0], *theirs)
    build(photo_file.parent, store=tmp_path / "store", detector=f"yolo:{weights}", max_boxes=2, min_confidence=0)
    assert rows(tmp_path / "store", "select count(*) from boxes where class like 'thing %'") == [(2,)]

    utils = sys.modules["ultralytics.utils"]
    assert (utils.ONLINE, utils.AUTOINSTALL, sys.modules["ultralytics.utils.events"].events.enabled) == (False,) * 3
    assert not (tmp_path / "settings").exists()
    (tmp_path / "broken.jpg").write_text("not a photo")
    with pytest.raises(BadPhoto, match="not an image"):
        read_photo(tmp_path / "broken.jpg")


@needs_ultralytics
@pytest.mark.parametrize(
    ("name", "message"),
    [("yolo:yolov8q", "neither a file here nor"), ("cut.pt", "could not be loaded"), ("yolo:a.yaml", "without its")],
)
def test_a_bad_model_gets_one_message(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.pt").write_bytes(b"PK\x03\x04")
    with pytest.raises(AffordexError, match=message):
        detector_named(name).load(exact=False)


def test_a_published_model_has_one_id_however_it_is_spelt():
    assert {detector_named(name).id for name in ("yolo:yolov8x", "yolo:yolov8x.pt", "yolov8x.pt")} == {"yolo:yolov8x"}

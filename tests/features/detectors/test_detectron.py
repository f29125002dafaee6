import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from affordex.domain.errors import AffordexError
from affordex.features.detectors import detector_named
from affordex.features.detectors.detectron_process import environment_python
from affordex.features.images.photos import read_photo
from affordex.features.images.samples import sample_photos
from affordex.pipelines.build import build
from PIL import Image

IN_PROCESS = importlib.util.find_spec("detectron2")


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    """A folder with configs, seeded weights, a photo, and what detectron2's own predictor finds in it."""
    python = sys.executable if IN_PROCESS else environment_python()
    if not Path(python).exists():
        reason = "needs detectron2: run scripts/setup-detectron2.sh"
        pytest.fail(reason) if os.environ.get("AFFORDEX_REQUIRE_DETECTRON2") else pytest.skip(reason)
    folder = tmp_path_factory.mktemp("detectron2")
    (folder / "photos").mkdir()
    # The zoo's configs limit the longer side, so a strip is quick.
    coffee = Image.open(next(photo for photo in sample_photos() if photo.stem == "coffee"))
    coffee.crop((0, 150, 600, 178)).save(folder / "photos" / "strip.png")
    (folder / "classes.txt").write_text("nut\nbolt\nwasher\n")
    subprocess.run([python, "-I", Path(__file__).with_name("detectron_oracle.py"), folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("x101", "x101-fpn,x101.pth"),
        ("rpn", "rpn,rpn.pth"),
        ("mask", "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.py,mask.pth"),
        ("own", "own.yaml,,classes.txt"),
    ],
)
def test_boxes_equal_those_of_detectron2s_own_predictor(case, name, oracle, same_boxes, monkeypatch):
    monkeypatch.chdir(oracle)
    theirs = json.loads((oracle / "found.json").read_text())[case]
    found = detector_named(f"detectron2:{name}").detect([read_photo(oracle / "photos" / "strip.png")], exact=True)[0]
    same_boxes(found, *theirs)
    assert len(found.boxes) == len(theirs[0])


def test_a_build_uses_the_users_config_from_any_folder(oracle, tmp_path, rows, monkeypatch):
    monkeypatch.chdir(oracle)
    build("photos", store=tmp_path, detector="detectron2:own.yaml,,classes.txt", max_boxes=2)
    monkeypatch.chdir(tmp_path)
    assert build(store=tmp_path, max_boxes=3).embeddings == 1
    assert rows(tmp_path, "select count(*) from boxes where class in ('nut', 'bolt', 'washer')") == [(3,)]


def test_weights_of_another_network_are_refused_before_any_write(oracle, tmp_path):
    with pytest.raises(AffordexError, match="the weights do not fit"):
        build(oracle / "photos", store=tmp_path / "store", detector=f"detectron2:rpn,{oracle}/own.pth")
    assert not (tmp_path / "store").exists()


@pytest.mark.skipif(bool(IN_PROCESS), reason="detectron2 is importable")
def test_without_detectron2_the_message_names_the_set_up_command(photo_file, tmp_path, monkeypatch):
    monkeypatch.setenv("AFFORDEX_DETECTRON2", str(tmp_path))
    with pytest.raises(AffordexError, match=r"scripts/setup-detectron2\.sh"):
        build(photo_file.parent, store=tmp_path / "store", detector="detectron2:x101-fpn")


def test_the_id_follows_the_weights_and_every_config_in_the_chain(tmp_path):
    files = {"own.yaml": "_BASE_: base.yaml", "base.yaml": "MODEL: {WEIGHTS: model.pth}", "model.pth": "weights"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ids = {detector_named(f"detectron2:{tmp_path}/own.yaml").id}
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n# edited")
        ids.add(detector_named(f"detectron2:{tmp_path}/own.yaml").id)
    assert len(ids) == 4

"""What commands write over, and what their files carry to other people."""

import io
import shutil
from pathlib import Path

import polars as pl
import pytest
import safetensors.numpy
from affordex.app.cli import app
from affordex.domain.errors import AffordexError
from affordex.domain.ids import file_id
from affordex.features.images.video import Recorder
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll, remove_tool
from affordex.pipelines.model_files import export_model
from affordex.pipelines.output.files import check_output
from affordex.pipelines.output.folder_names import with_folders, without_folders
from affordex.pipelines.page.gallery import SMALL, Box, Gallery
from affordex.pipelines.page.teach import EnrolRequest, teach_brought
from affordex.pipelines.score import score
from affordex.pipelines.tasks import set_task
from affordex.store.catalogue import EncoderSetting, FeatureSettings
from affordex.store.tables import Store
from kills_world import MODELS, blocks, draw, write_labels
from PIL import Image
from typer.testing import CliRunner

FIND = "find red --dataset shed --model clip --out"


def run(command, store):
    return CliRunner().invoke(app, [*command.split(), "--store", str(store)], catch_exceptions=False)


@pytest.mark.parametrize(
    "command",
    [
        *(f"{FIND} out.{suffix}" for suffix in ("png", "jpg", "webp")),
        "enroll 0.png --tool red --box 1,1,9,9 --model tools --out out.png",
        *(f"evaluate shed --samples 9 --plot out.{suffix}" for suffix in ("png", "svg", "pdf")),
        "evaluate shed --samples 9 --report out.html",
        "model export tools out.png",
    ],
)
def test_only_an_earlier_output_is_replaced_without_overwrite(world, store, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    out, photo = Path(command.split()[-1]), Path(shutil.copy(world / "shed/0.png", "0.png")).read_bytes()
    out.write_bytes(photo)
    with pytest.raises(AffordexError, match="overwrite=True"):
        run(command, store)
    assert out.read_bytes() == photo
    assert run(f"{command} --overwrite", store).exit_code == run(command, store).exit_code == 0
    assert out.read_bytes() != photo


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_a_recorded_video_is_known_as_an_earlier_output(tmp_path, suffix):
    recorder = Recorder(out := tmp_path / f"out{suffix}")
    recorder.add(Image.new("RGB", (32, 32)), 0)
    recorder.close()
    check_output(out, None, overwrite=False, mark=Recorder.MARK)


def test_no_other_video_is_recorded_over(store, tmp_path):
    recorder = Recorder(source := tmp_path / "in.mp4")
    recorder.add(Image.new("RGB", (32, 32)), 0)
    recorder.close()
    (tmp_path / "holiday.mp4").write_bytes(b"mine")
    with pytest.raises(AffordexError, match="overwrite=True"):
        run(f"watch red --video {source} --json --out {tmp_path}/holiday.mp4", store)


def test_a_model_and_a_report_carry_no_folder_and_no_other_task(store, tmp_path):
    photo = draw(tmp_path / "photos/client-x/7.png", 7)
    labels = write_labels(tmp_path / "labels.json", {"client-x/7.png": 7})
    build(tmp_path / "photos", store=store, dataset="work", labels=labels, **MODELS)
    for task in ("secret plan", "stop"):
        set_task(task, objects=["red"], attributes=["red"], store=store)
    assert run("train hd --dataset work --name sent", store).exit_code == 0
    enroll(photo, "red", purposes=["stop"], boxes=[blocks(7)["red"]], model="sent", store=store)
    remove_tool("blue", model="sent", store=store)
    parts = safetensors.numpy.load_file(export_model("sent", tmp_path / "sent", store=store).path)
    text = parts["affordex.json"].tobytes().decode()
    assert '"task":"stop"' in text
    text += "".join(
        repr(pl.read_parquet(io.BytesIO(parts[name].tobytes())).rows()) for name in ("weights", "enrolments")
    )
    assert [word for word in ("secret", "blue", "client-x", tmp_path.name) if word in text] == []

    score("work", store=store, model="clip", run="work")
    run(f"evaluate work --samples 9 --report {tmp_path}/report.html", store)
    text = (tmp_path / "report.html").read_text()
    assert [word for word in ("7.png", "secret", "client-x", tmp_path.name) if word in text] == ["7.png"]


def test_models_that_are_files_travel_without_their_folders():
    encoders = (EncoderSetting("ViT-B-32/openai,C:\\me\\e.pt", "e-local@1", True), EncoderSetting("a/b", "a/b", True))
    here = FeatureSettings("detectron2:/home/me/c.yaml,/home/me/w.pth", "d-local@2", encoders, 9, 0, False)
    sent = without_folders(here)
    assert [sent.detector, *(e.name for e in sent.encoders)] == [
        "detectron2:c.yaml,w.pth",
        "ViT-B-32/openai,e.pt",
        "a/b",
    ]
    assert with_folders(sent, [here, sent]) == here


def test_the_copies_that_were_kept_for_a_tool_go_with_it(store, tmp_path):
    opened, (own, shared) = Store.open(store), (draw(tmp_path / f"{seed}.png", seed) for seed in (7, 8))
    for photo, tool, colour in ((own, "mug", "green"), (shared, "mug", "green"), (shared, "red", "red")):
        request = EnrolRequest(tool, Box(*blocks(int(photo.stem))[colour]), model="tools")
        teach_brought(opened, photo.read_bytes(), photo.name, request)
        Gallery(opened).picture(file_id(photo), SMALL)
    remove_tool("mug", model="tools", store=store)
    assert [len(list(store.rglob(f"{file_id(photo)}*"))) for photo in (own, shared)] == [0, 2]

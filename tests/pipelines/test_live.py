import json

import numpy as np
import pytest
from affordex.domain.boxes import iou
from affordex.domain.errors import AffordexError
from affordex.features.images.frames import photo_from_frame
from affordex.features.images.video import Recorder, Video
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.find import find
from affordex.pipelines.live import Finder
from affordex.pipelines.model_files import export_model, import_model
from affordex.pipelines.tasks import reset_task, set_task, show_task
from PIL import Image
from skimage import data as pictures

CUP = [170, 18, 242, 290]


def boxes_of(matches):
    return np.array([[match.x, match.y, match.w, match.h] for match in matches])


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_every_colour_order_gives_the_same_photo_and_the_buffer_may_be_reused():
    rgb = pictures.coffee().copy()
    bgra = np.dstack([rgb[..., ::-1], rgb[..., 0]])
    photos = [photo_from_frame(*frame) for frame in ((rgb, "rgb"), (rgb[..., ::-1], "bgr"), (bgra, "bgra"))]
    rgb[:] = 0
    assert all((np.asarray(photo.image) == pictures.coffee()).all() for photo in photos)


@pytest.mark.parametrize(
    ("pixels", "order", "message"),
    [
        (None, "bgr", "NumPy array"),
        (np.zeros((9, 9, 3)), "rgb", "uint8"),
        (np.zeros((3, 9, 9), np.uint8), "rgb", "height x width x 3"),
        (np.zeros((9, 9, 3), np.uint8), "yuv", "Choose from"),
        (np.zeros((9, 9)), "depth", "only holes"),
    ],
)
def test_a_wrong_frame_is_refused(pixels, order, message):
    with pytest.raises(AffordexError, match=message):
        photo_from_frame(pixels, order)


def test_a_frame_answers_as_find_does_without_a_store_or_an_llm(tmp_path, samples, monkeypatch):
    store = tmp_path / "store"
    wanted = find("drink coffee", photo=samples / "coffee.png", store=store).matches
    monkeypatch.setenv("AFFORDEX_LLM", "not-to-be-asked")
    frame = Finder(store=store).see(pictures.coffee()[..., ::-1], "bgr")
    assert wanted
    assert boxes_of(frame.find("Drink  coffee")) == pytest.approx(boxes_of(wanted))
    assert frame.find("saw a plank") == []
    assert not store.exists()


def test_a_tool_enrolled_from_frames_is_known_at_once_and_on_another_machine(tmp_path):
    finder = Finder(store=tmp_path / "desk", encoders=["regions"])
    shown, later = (finder.see(pixels, "rgb") for pixels in (pictures.coffee(), pictures.coffee()[10:, 20:]))
    assert later.find("zx-81") == []
    with pytest.raises(AffordexError, match="lies outside"):
        finder.enroll([shown], "zx-81", boxes=[[900, 900, 50, 50]])
    finder.enroll([shown], "zx-81", boxes=[CUP])
    found = boxes_of(later.find("zx-81"))
    assert iou(found[0], np.array(CUP) - [20, 10, 0, 0]) > 0.5

    import_model(export_model(out=tmp_path / "model", store=tmp_path / "desk").path, store=tmp_path / "robot")
    before = files_in(tmp_path / "robot")
    on_board = Finder(store=tmp_path / "robot").see(pictures.coffee()[10:, 20:], "rgb")
    assert boxes_of(on_board.find("zx-81")) == pytest.approx(found)
    assert files_in(tmp_path / "robot") == before

    assert finder.remove("zx-81") == ()
    assert later.find("zx-81") == []


def mallet_at(x, y):
    """Millimetres to a table with a mallet on it, with holes, and the mallet's box."""
    depth = np.full((480, 640), 600, np.uint16)
    depth[y : y + 260, x + 45 : x + 70], depth[y : y + 50, x : x + 115] = 582, 570
    depth[np.random.default_rng(x).random(depth.shape) < 0.05] = 0
    return depth, np.array([x, y, 115, 260])


def test_a_tool_enrolled_from_depth_frames_is_found_elsewhere_and_in_another_unit(tmp_path):
    finder = Finder(store=tmp_path, encoders=["regions"], depth=True)
    *shown, (later, box) = mallet_at(100, 60), mallet_at(400, 150), mallet_at(250, 110)
    finder.enroll([finder.see(depth, "depth") for depth, _ in shown], "zx-81", boxes=[box for _, box in shown])
    assert iou(boxes_of(finder.see(later / 1000, "depth").find("zx-81"))[0], box) > 0.5
    with pytest.raises(AffordexError, match="for depth maps"):
        finder.see(pictures.coffee(), "rgb")


def test_watch_prints_a_line_a_frame_and_draws_the_boxes(affordex, tmp_path):
    recorder = Recorder(tmp_path / "in.mp4")
    for second, pixels in enumerate((pictures.coffee(), np.zeros_like(pictures.coffee()))):
        recorder.add(Image.fromarray(pixels), second)
    recorder.close()
    options = ("--encoder", "regions", "--every-frame", "--json", "--out", "out.mp4")
    cup, dark = map(json.loads, affordex("watch", "cup", "--video", "in.mp4", *options).stdout.splitlines())
    x, y, w, h = box = np.array([cup["matches"][0][side] for side in "xywh"])
    assert iou(box, np.array(CUP)) > 0.5
    assert (dark["frame"], dark["seconds"], dark["matches"]) == (1, 1, [])
    drawn = next(Video(tmp_path / "out.mp4").every_shot()).pixels(depth=False)
    assert drawn[int(y + h) - 1, int(x + w / 2)].tolist() == pytest.approx([255, 212, 0], abs=60)
    assert "camera" in affordex("watch", "cup", "--camera", "987", status=1).stderr


def test_a_correction_that_was_reset_is_gone_from_a_finder_and_from_a_model_file(tmp_path):
    finder = Finder(store=tmp_path / "desk", encoders=["regions"])
    finder.enroll([finder.see(pictures.coffee(), "rgb")], "zx-81", boxes=[CUP])
    set_task("open a parcel", objects=["banana"], store=tmp_path / "desk")
    reset_task("open a parcel", store=tmp_path / "desk")
    finder.reload()
    import_model(export_model(out=tmp_path / "model", store=tmp_path / "desk").path, store=tmp_path / "robot")
    assert "banana" not in finder.knows("open a parcel").objects
    assert "banana" not in show_task("open a parcel", store=tmp_path / "robot").objects


def test_a_named_finder_outlives_its_last_tool(samples, store):
    enroll([samples / "coffee.png"], "zx-81", boxes=[CUP], model="mine", store=store, encoders=["regions"])
    finder = Finder("mine", store=store)
    frame = finder.see(pictures.coffee(), "rgb")
    finder.remove("zx-81")
    finder.reload()
    assert frame.find("zx-81") == []
    assert finder.enroll([frame], "zx-82", boxes=[CUP]).model == "mine"
    assert frame.find("zx-82")


def test_tools_that_a_named_model_cannot_use_are_left_out_of_a_plain_find_too(samples, store, caplog):
    build(samples / "coffee.png", store=store, dataset="owlvit", detector="owlvit", max_boxes=5)
    enroll([samples / "coffee.png"], "zx-81", boxes=[CUP], store=store)
    build(samples / "coffee.png", store=store, dataset="detr", detector="detr", max_boxes=5)
    with pytest.raises(AffordexError, match="uses the detector"):
        find("zx-81", store=store, dataset="detr", model="enrolled")
    assert find("zx-81", store=store, dataset="detr").model == "zero-shot"
    assert "left out" in caplog.text


def test_the_fast_setting_runs_one_detector_and_knows_tools_that_were_taught_with_the_defaults(samples, tmp_path):
    enroll([samples / "coffee.png"], "ZX-41", boxes=[CUP], store=tmp_path / "store")
    finder = Finder(store=tmp_path / "store", encoders=["regions", "dinov2@8"])
    assert finder.settings.detector == "owlvit"
    matches = finder.see(pictures.coffee()[:, ::-1], "rgb").find("ZX-41")
    assert iou(boxes_of(matches)[0], np.array([600 - CUP[0] - CUP[2], *CUP[1:]])) > 0.7
    assert not finder.see(pictures.chelsea(), "rgb").find("ZX-41")

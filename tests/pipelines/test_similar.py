import json
import shutil

import numpy as np
import pytest
from affordex import AffordexError, build, connect, find, similar, sql
from affordex.domain.boxes import iou
from affordex.pipelines import similar as job
from PIL import Image, ImageOps

BOXES = """select photo_id, path, file_name, box_id, x, y, w, h, source, vector
from boxes join photos using (photo_id, image_id) join embeddings using (image_id, box_id)
where source != 'photo' order by file_name, rank, box_id"""


@pytest.fixture(scope="module")
def built(built_coco_tasks, tmp_path_factory):
    store = shutil.copytree(built_coco_tasks / "store", tmp_path_factory.mktemp("similar") / "store")
    return store, connect(store).sql(BOXES).pl()


def nearest_by_brute_force(boxes, example, top):
    boxes = boxes.filter(source="detected")
    cosines, places = np.stack(boxes["vector"]) @ example["vector"], boxes["x", "y", "w", "h"].to_numpy()
    photos = boxes["photo_id"].to_numpy()
    same = (photos[:, None] == photos) & (iou(places[:, None], places[None]) > 0.5)
    itself = (photos == example["photo_id"]) & (iou(places, np.array([example[side] for side in "xywh"])) > 0.5)
    kept = ~itself & ~(same & (cosines > cosines[:, None])).any(1)
    best = [row for row in np.argsort(-cosines, kind="stable") if kept[row]][:top]
    return boxes["photo_id", "box_id"][best].rows(), cosines[best]


@pytest.mark.parametrize("source", ["detected", "true"])
def test_hypervectors_lead_to_the_boxes_with_the_highest_cosines(source, built, monkeypatch):
    monkeypatch.setattr(job, "SPARE_BOXES", 0)
    store, boxes = built
    example = boxes.filter(source=source).row(0, named=True)
    keys, cosines = nearest_by_brute_force(boxes, example, 5)
    for name in ("photo_id", "path", "file_name"):
        matches = similar(example[name], example["box_id"], store=store, encoder="clip", top=5).matches
        assert [(match.photo_id, match.box_id) for match in matches] == keys
        assert [match.score for match in matches] == pytest.approx(cosines, abs=1e-5)


@pytest.mark.parametrize("source", ["detected", "true"])
def test_sql_finds_the_same_boxes(source, built):
    store, boxes = built
    example, query = boxes.filter(source=source).row(0, named=True), "from similar_boxes('clip', ?, ?, top := 5)"
    keys, cosines = nearest_by_brute_force(boxes, example, 5)
    found = connect(store).sql(query, params=[example["photo_id"], example["box_id"]]).pl()
    assert found["photo_id", "box_id"].rows() == keys
    assert found["score"].to_list() == pytest.approx(cosines, abs=1e-5)
    with pytest.raises(AffordexError, match="has no box 2 in"):
        sql(f"from similar_boxes('clip', '{example['photo_id']}', 2)", store)


def test_a_filter_narrows_both_searches(built):
    store, boxes = built
    example, name = boxes.row(0, named=True), boxes["file_name"][-1]
    found = similar(example["photo_id"], example["box_id"], store=store, where={"file_name": [name]})
    assert (found.photos, {match.path for match in found.matches}) == (1, {boxes["path"][-1]})
    for model in ("zero-shot", "clip"):
        found = find("person", store=store, model=model, min_score=0, where=f"file_name = '{name}'")
        assert (found.photos, {match.path for match in found.matches}) == (1, {boxes["path"][-1]})


def test_a_box_of_an_outside_photo_finds_its_object_in_the_store(samples, tmp_path, affordex):
    build(samples, store=tmp_path / "affordex-store", detector="detr", encoders=["clip", "dinov2"], max_boxes=5)
    ImageOps.mirror(Image.open(samples / "coffee.png")).save(tmp_path / "outside.jpg")
    shown = affordex("similar", "outside.jpg", "--box", "185,15,245,290", "--json", "--out", "like.png")
    best = json.loads(shown.stdout)[0]
    assert best["path"].endswith("coffee.png") and best["object"] == "cup"
    assert (tmp_path / "like.png").exists()


@pytest.mark.parametrize(
    ("photo", "box", "options", "message"),
    [
        ("nowhere.jpg", None, {}, "no stored photo has that id or file name"),
        (None, 2, {}, "has no box with the id 2"),
        (None, (5000, 0, 9, 9), {}, "covers none of the photo"),
        (None, (0, 0, 9), {}, "four numbers"),
        (None, None, {"encoder": "dinov2"}, "Choose from: clip"),
        (None, None, {"where": "camera = 'none'"}, "No photo of the dataset"),
        (__file__, 2, {}, "Only a stored photo has boxes with ids"),
    ],
)
def test_bad_input_gets_one_message(photo, box, options, message, built):
    store, boxes = built
    with pytest.raises(AffordexError, match=message):
        similar(photo or boxes["path"][0], box, store=store, **options)

import json
import multiprocessing
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from affordex import AffordexError, build, connect, embed_photos, embed_texts, evaluate, load_features, stream_features
from PIL import ExifTags, Image
from pycocotools import mask
from torch.utils.data import DataLoader


@pytest.fixture(scope="module")
def store(built_coco_tasks, tmp_path_factory):
    return shutil.copytree(built_coco_tasks / "store", tmp_path_factory.mktemp("features") / "store")


def by_key(boxes, vectors):
    return dict(zip(boxes["photo_id", "box_id"].rows(), map(bytes, np.asarray(vectors, np.float32)), strict=True))


@pytest.mark.parametrize("source", ["detected", "true"])
def test_the_matrix_has_the_stored_vector_of_each_row(source, store):
    query = "select photo_id, box_id, vector from boxes join embeddings using (image_id, box_id) where source = ?"
    stored = connect(store).sql(query, params=[source]).pl()
    boxes, vectors = load_features("clip", store=store, boxes=source)
    assert len(boxes) == len(stored) and by_key(boxes, vectors) == by_key(stored, stored["vector"].to_list())
    assert boxes["file_name"].is_sorted()


def test_labels_follow_pycocotools_overlaps_and_are_null_where_nobody_judged(store, rows):
    boxes = load_features("clip", store=store, labels=True).boxes
    judged = set(rows(store, "select task, photo_id from pairs"))
    truth = rows(store, "select task, photo_id, [x, y, w, h], iscrowd from labels where preferred")

    def label(task, box):
        own = [(place, crowd) for *pair, place, crowd in truth if pair == [task, box["photo_id"]]]
        near = {crowd for place, crowd in own if mask.iou([[box[side] for side in "xywh"]], [place], [crowd]) >= 0.5}
        return True if False in near else None if near or (task, box["photo_id"]) not in judged else False

    expected = [{task: label(task, box) for task, _ in judged} for box in boxes.iter_rows(named=True)]
    assert boxes["labels"].to_list() == expected
    assert {value for row in expected for value in row.values()} == {True, False, None}


def test_true_boxes_have_their_own_labels(store, rows):
    [(task,)] = rows(store, "select min(task) from pairs")
    boxes = load_features("clip", store=store, boxes="true", labels=[task]).boxes
    preferred = rows(store, f"select photo_id, box_id from labels where task = '{task}' and preferred and not iscrowd")
    assert boxes["labels"].struct.fields == [task]
    assert set(boxes.filter(pl.col("labels").struct[task])["photo_id", "box_id"].rows()) == set(preferred)


@pytest.mark.parametrize("options", [{}, {"num_workers": 2, "multiprocessing_context": "spawn"}])
def test_a_data_loader_gets_each_box_once(options, store):
    batches = stream_features("clip", store=store, batch_size=50, shuffle=True)
    assert len(batches.homes) > 1
    frames, tensors = zip(*DataLoader(batches, batch_size=None, **options), strict=True)
    boxes, vectors = load_features("clip", store=store)
    assert sum(map(len, frames)) == len(boxes) and sum(len(frame) != 50 for frame in frames) <= 2
    assert by_key(pl.concat(frames), np.vstack([tensor.numpy() for tensor in tensors])) == by_key(boxes, vectors)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_is_refused_where_it_would_hang(store):
    loader = DataLoader(stream_features("clip", store=store), None, num_workers=1, multiprocessing_context="fork")
    with pytest.raises(AffordexError, match="spawn"):
        next(iter(loader))


def test_new_boxes_and_texts_land_in_the_stored_space(store, data):
    boxes, vectors = load_features("clip", store=store)
    row = boxes.with_row_index().filter(pl.col("class") == "person").sort("confidence").row(-1, named=True)
    file, box = data / "coco-tasks/images" / row["file_name"], [row[side] for side in "xywh"]
    assert (embed_photos("clip", [file], [box], store=store) @ vectors[row["index"]]).item() > 0.99
    person, teapot = (
        embed_texts("clip", ["a photo of a person", "a photo of a teapot"], store=store) @ vectors[row["index"]]
    )
    assert person > teapot


def test_the_scripts_in_the_docs_train_a_model_and_print_its_ap_by_camera(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    labels = json.loads((data / "coco-tasks/annotations/task_2_test.json").read_text())
    preferred = {box["image_id"] for box in labels["annotations"] if box["category_id"]}
    chosen = [image for image in labels["images"] if image["id"] in preferred]
    for dataset, images in (("train", chosen[:6]), ("test", chosen[6:10])):
        Path(dataset).mkdir()
        for number, image in enumerate(images):
            exif = Image.Exif()
            exif[ExifTags.Base.Model] = f"Camera {number % 2}"
            Image.open(data / "coco-tasks/images" / image["file_name"]).save(
                f"{dataset}/{image['file_name']}", exif=exif
            )
        boxes = [box for box in labels["annotations"] if box["image_id"] in {image["id"] for image in images}]
        (file := Path(f"task_2_{dataset}.json")).write_text(
            json.dumps(labels | {"images": images, "annotations": boxes})
        )
        build(dataset, dataset=dataset, labels=file, detector="detr", max_boxes=10)
    shutil.copy(next(Path("test").iterdir()), "mine.jpg")

    page = (Path(__file__).parents[2] / "docs/features.md").read_text("utf-8")
    scripts, names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {}
    exec("\n".join(scripts), names)

    assert len(scripts[0].splitlines()) < 25
    printed = re.findall(r"(Camera \d) +\S +2 +\S +([\d.]+)", capsys.readouterr().out)
    alone = {
        camera: evaluate(["mine"], where={"camera": [camera]})["ap50"].item() for camera in ("Camera 0", "Camera 1")
    }
    assert {camera: float(ap) for camera, ap in printed} == pytest.approx(alone, abs=1e-5)
    assert max(alone.values()) > 0.2
    assert (names["cosines"].shape, len(names["nearest"].pl())) == ((1, 2), 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "siglip"}, "Choose from: clip"),
        ({"boxes": "all"}, "boxes= is detected or true"),
        ({"labels": ["fly"]}, "no labelled task named 'fly'"),
        ({"where": "width < 0"}, "No photo of the dataset"),
    ],
)
def test_bad_input_gets_one_message(options, message, store):
    with pytest.raises(AffordexError, match=message):
        load_features(**{"encoder": "clip", "store": store, **options})

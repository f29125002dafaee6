import multiprocessing
import shutil

import numpy as np
import polars as pl
import pytest
from affordex import AffordexError, connect, embed_photos, embed_texts, load_features, stream_features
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

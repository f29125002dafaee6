"""Marks made through the API, and what training and AP make of them."""

from types import SimpleNamespace

import numpy as np
import pytest
from affordex.pipelines.evaluate import evaluate
from affordex.pipelines.knowledge.entries import task_entries
from affordex.pipelines.score import score
from affordex.pipelines.train import train
from affordex.pipelines.training.marks import marked_data
from affordex.store.catalogue import Dataset, listed
from affordex.store.tables import Store

TASK = "calibrate the rig"


@pytest.fixture
def mark(api):
    """Marks the surest box in the photo of the `cup` or the `cat`, and gives that box."""

    def send(shown, verdict, task=TASK, dataset="default"):
        photos = api.get("/api/photos", params={"dataset": dataset}).json()["photos"]
        photo = next(photo for photo in photos if (photo["file_name"] == "coffee.png") == (shown == "cup"))
        box = api.get(f"/api/photos/{photo['photo_id']}/proposals").json()[0]
        marking = {"task": task, "photo_id": photo["photo_id"], "box_id": box["box_id"], "verdict": verdict}
        api.put("/api/marks", json=marking).raise_for_status()
        return SimpleNamespace(**box, path=photo["path"])

    return send


def test_a_mark_is_changed_and_taken_back_by_new_rows(mark, store, rows):
    for verdict in ("right", "right", "wrong", None, "right"):
        mark("cup", verdict)
        assert rows(store, "select verdict from marks") == ([(verdict,)] if verdict else [])
    assert rows(store, "select verdict from stored.marks order by revision") == [
        ("right",),
        ("wrong",),
        (None,),
        ("right",),
    ]


def test_marks_leave_ap_as_it_was(mark, store, rows):
    before = (
        evaluate(["rough"], store=store),
        rows(store, "from labels order by all"),
        rows(store, "from pairs order by all"),
    )
    mark("cup", "wrong", "cup", "labelled")
    mark("cat", "right", "cup", "labelled")
    assert evaluate(["rough"], store=store).equals(before[0])
    assert (rows(store, "from labels order by all"), rows(store, "from pairs order by all")) == before[1:]


def test_training_sees_the_marked_boxes_and_no_other(mark, store):
    cup, cat = mark("cup", "right"), mark("cat", "wrong")
    mark("cat", "right", "catch a mouse")
    source = Store.open(store)
    entries = task_entries(source, [TASK, "catch a mouse"], keep=False)
    (data,) = marked_data(source, "default", listed(source, Dataset)["default"].features, entries)
    examples = data.examples
    for boxes in (examples.true, examples.detected):
        assert np.allclose(boxes.boxes, [[box.x, box.y, box.w, box.h] for box in (cat, cup)])
    assert examples.judged.tolist() == [[True, True], [True, False]]
    assert examples.preferred.tolist() == [[False, True], [True, False]]


@pytest.mark.parametrize("scorer", ["hd", "context"])
def test_a_model_learns_from_marks_alone_and_anew_when_they_change(mark, store, rows, scorer):
    for right, wrong in (("cup", "cat"), ("cat", "cup")):
        wanted = mark(right, "right")
        mark(wrong, "wrong")
        train(scorer, "default", name="marked", store=store, replace=True)
        score("default", store=store, model="marked", tasks=[TASK], run=right)
        ranked = (
            f"select path from predictions semi join marks using (box_id) where run = '{right}' order by score desc"
        )
        assert rows(store, ranked)[0] == (wanted.path,)

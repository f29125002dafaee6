import json
import shutil
import subprocess
import sys

import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.pipelines.build import build
from affordex.pipelines.score import score
from affordex.pipelines.scorers import load_scorer
from affordex.pipelines.train import train
from affordex.store.catalogue import Dataset, listed
from affordex.store.schemas import WEIGHTS
from affordex.store.tables import Store

QUICK = {"preset": "quick"}


@pytest.fixture
def labels(data, store):
    """A store with two tasks of COCO-Tasks, as the labels-only datasets `train` and `test`."""
    for split in ("train", "test"):
        for number in (2, 10):
            build(store=store, dataset=split, labels=data / f"coco-tasks/annotations/task_{number}_{split}.json")
    return store


def by_folds(store, name, dataset="default"):
    source = Store.open(store)
    return load_scorer(source, name, listed(source, Dataset)[dataset].features, by_folds=True)


def test_the_command_trains_a_model_that_beats_the_bank_and_lists_it(labels, affordex, rows):
    said = affordex("train", "context", "--dataset", "train", "--name", "mine", "--set", "members=2", "--store", labels)
    assert "2 tasks" in said.stderr
    trained, bank = (score("test", store=labels, model=name, boxes="true").task_ap for name in ("mine", "zero-shot"))
    assert trained["ap50"].mean() > max(0.85, bank["ap50"].mean())
    listing = rows(labels, "select name, scorer, datasets, detector, settings ->> 'members', pairs from models")
    pairs = rows(labels, "select count(*) from pairs where dataset = 'train'")[0][0]
    assert listing == [("mine", "context", ["train"], None, "2", pairs)]


def test_the_same_call_does_no_work_and_a_taken_name_needs_replace(labels, rows):
    assert not train("context", "test", name="m", store=labels, folds=2, **QUICK).already_done
    files = sorted(labels.rglob("*"))
    assert train("context", "test", name="m", store=labels, folds=2, **QUICK).already_done
    with pytest.raises(AffordexError, match="replace=True"):
        train("context", "test", name="m", store=labels, folds=2, seed=1, **QUICK)
    assert sorted(labels.rglob("*")) == files
    train("context", "test", name="m", store=labels, folds=2, seed=1, replace=True, **QUICK)
    assert rows(labels, "select seed from models") == [(1,)]
    assert rows(labels, "select run, sum(photos_seen_in_training) from task_ap group by run") == [("m", 0)]


def test_a_task_that_is_held_out_is_answered_by_the_bank(labels, rows):
    summary = train("context", "train", name="m", store=labels, hold_out=["Serve  Wine"], **QUICK)
    assert (summary.tasks, summary.held_out) == (1, ("serve wine",))
    runs = [score("test", store=labels, model=name, boxes="true").task_ap for name in ("m", "zero-shot")]
    model, bank = (dict(run.select("task", "ap50").rows()) for run in runs)
    assert model["serve wine"] == bank["serve wine"]
    assert model["sit comfortably"] > bank["sit comfortably"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scorer": "trees"}, UsageError, "context, hd, taskclip"),
        ({"scorer": "taskclip"}, AffordexError, "labels only"),
        ({"name": "zero-shot"}, UsageError, "built-in"),
        ({"datasets": ["nowhere"]}, AffordexError, "no dataset named"),
        ({"folds": 1}, UsageError, "2 or more"),
        ({"folds": 5000}, AffordexError, "different photos"),
        ({"preset": "best"}, UsageError, "default, quick"),
        ({"settings": {"depth": "3"}}, UsageError, "members"),
        ({"settings": {"members": "many"}}, UsageError, "whole number"),
        ({"settings": {"members": 0}}, UsageError, "from 1 to"),
        ({"hold_out": ["fly"]}, AffordexError, "serve wine"),
        ({"hold_out": ["serve wine", "sit comfortably"]}, UsageError, "no task"),
        ({"purposes": "missing.csv"}, AffordexError, "missing.csv"),
    ],
)
def test_a_wrong_call_gets_a_message_and_writes_nothing(data, store, options, error, message):
    for number in (2, 10):
        build(store=store, labels=data / f"coco-tasks/annotations/task_{number}_test.json")
    files = sorted(store.rglob("*"))
    with pytest.raises(error, match=message):
        train(**{"scorer": "context", "name": "m", "store": store, **options})
    assert sorted(store.rglob("*")) == files


def test_labels_without_a_preferred_box_are_refused(data, store, tmp_path):
    labels = json.loads((data / "coco-tasks/annotations/task_2_test.json").read_text())
    labels["annotations"] = [box for box in labels["annotations"] if not box["category_id"]]
    (tmp_path / "task_2_test.json").write_text(json.dumps(labels))
    build(store=store, labels=tmp_path / "task_2_test.json")
    with pytest.raises(AffordexError, match="no preferred box"):
        train("context", name="m", store=store)


def test_no_fold_learns_from_the_photos_that_it_scores_nor_from_their_twins(coco_tasks, data, rows):
    build(store=coco_tasks, dataset="twins", labels=data / "coco-tasks/annotations/task_2_test.json")
    summary = train("context", ["twins", "default"], name="m", store=coco_tasks, folds=3, **QUICK)
    assert summary.runs == ("m",)
    assert summary.task_ap["photos_seen_in_training"].sum() == 0
    assert summary.task_ap["ap50"].mean() > 0.3
    folds = Store.open(coco_tasks).scan(WEIGHTS).collect().sort("model_key")["trained_on"].to_list()[1:]
    query = "select image_id, concat_ws(' ', 'labels', file_name, width, height) from photos where dataset = 'default'"
    for image, twin in rows(coco_tasks, query):
        (own,) = [fold for fold in folds if image not in fold]
        assert twin not in own

    # The folds serve other boxes too.
    again = score(store=coco_tasks, model=by_folds(coco_tasks, "m"), boxes="true")
    assert again.task_ap["photos_seen_in_training"].sum() == 0
    assert again.task_ap["ap50"].mean() > summary.task_ap["ap50"].mean()
    assert score(store=coco_tasks, model=by_folds(coco_tasks, "m")).scored == 0


def test_plain_labels_and_a_detector_without_classes_need_neither_photos_nor_torch(data, store, tmp_path, quick_build):
    folder = data / "tools/darktable"
    labels = json.loads((folder / "enroll.json").read_text())
    labels["images"] = labels["images"][::7]
    kept = {image["id"] for image in labels["images"]}
    labels["annotations"] = [box for box in labels["annotations"] if box["image_id"] in kept]
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    photos = shutil.copytree(folder / "images", tmp_path / "photos", copy_function=shutil.copyfile)
    photos.chmod(0o755)
    quick_build(photos, labels=tmp_path / "labels.json", max_boxes=30)
    photos.rename(tmp_path / "gone")

    summary = train("context", name="m", store=store, folds=3, **QUICK)
    assert summary.without_preferred
    assert summary.task_ap["ap50"].mean() > 0.6
    asking = (
        "import sys; from affordex.pipelines.score import score;"
        f"score(store={str(store)!r}, model='m', run='asked', tasks=['drive nails']); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", asking], check=True)


def test_datasets_with_other_features_are_refused(coco_tasks, samples, coco_file):
    for name in ("astronaut.png", "chelsea.png"):
        (samples / name).unlink()
    labels = coco_file(samples, {"coffee.png": [("cup", [170, 15, 240, 290])]})
    build(samples, store=coco_tasks, dataset="other", labels=labels, encoders=["regions"], max_boxes=3)
    with pytest.raises(AffordexError, match="uses the encoder"):
        train("context", ["default", "other"], name="m", store=coco_tasks)

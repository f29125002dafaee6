import csv
import json
import re

import pytest
from affordex.domain.errors import AffordexError
from affordex.features.labels import read_labels
from affordex.features.labels.coco_classes import COCO_CLASSES


@pytest.fixture
def official(coco):
    """Marked only as the benchmark's README describes: by `COCO_category_id`."""
    coco["annotations"] = [
        {"id": 7, "image_id": 1, "category_id": 1, "COCO_category_id": 87, "bbox": [1, 2, 3, 4], "segmentation": []},
        {"id": 8, "image_id": 1, "category_id": 0, "COCO_category_id": 1, "bbox": [5, 6, 7, 8], "segmentation": []},
    ]
    return coco


def test_each_task_is_judged_on_its_own_photos(data):
    folder = data / "coco-tasks"
    with (folder / "tasks.csv").open() as file:
        tasks = {row["number"]: row["task"] for row in csv.DictReader(file)}
    pairs = {
        (image["file_name"], task)
        for number, task in tasks.items()
        for image in json.loads((folder / f"annotations/task_{number}_test.json").read_text())["images"]
    }
    labels = read_labels(folder / "annotations/*_test.json")
    assert sorted(labels.photos.select("file_name", "tasks").explode("tasks").rows()) == sorted(pairs)
    assert labels.categories.select("source_id", "task").rows() == list(tasks.items())
    assert (len(labels.photos), labels.boxes["preferred"].sum()) == (695, 1011)


def test_category_one_is_preferred_and_the_class_is_cocos(write, official):
    labels = read_labels(write("task_9_train.json", official))
    assert labels.boxes.select("task", "class", "preferred").rows() == [
        ("open parcel", "scissors", True),
        ("open parcel", "person", False),
    ]
    assert labels.classes["44"] == "bottle"


def test_train_and_test_together_are_refused_with_globs_that_work(write, official):
    write("run [1]/task_1_train.json", official)
    folder = write("run [1]/task_2_test.json", official).parent
    with pytest.raises(AffordexError, match="mixes train and test") as error:
        read_labels(folder)
    globs = re.findall(r"--labels '(.*?)'", error.value.with_flags)
    assert [read_labels(glob).categories["task"].item() for glob in globs] == ["step on", "sit comfortably"]


@pytest.mark.parametrize(("name", "message"), [("mine.json", "task_1_test.json"), ("task_15_test.json", "no task 15")])
def test_a_file_whose_name_gives_no_task_is_refused(write, official, name, message):
    with pytest.raises(AffordexError, match=message):
        read_labels(write(name, official))


def test_plain_labels_under_such_a_name_stay_plain(write, coco):
    assert read_labels(write("task_3_train.json", coco)).boxes["task"].to_list() == ["claw hammer"]


def test_coco_classes_are_torchvisions():
    from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

    names = FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]
    assert {number: name for number, name in enumerate(names) if number and name != "N/A"} == COCO_CLASSES

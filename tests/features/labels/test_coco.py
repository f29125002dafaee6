import json

import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.features.labels import read_labels
from affordex.features.labels.tables import BOXES, CATEGORIES, PHOTOS
from pycocotools.coco import COCO


def test_boxes_equal_those_that_pycocotools_reads(data):
    path = data / "tools/bench/all.json"
    truth = COCO(path)
    assert read_labels(path).boxes.select("file_name", "task", "x", "y", "w", "h", "area").rows() == [
        (truth.imgs[box["image_id"]]["file_name"], truth.cats[box["category_id"]]["name"], *box["bbox"], box["area"])
        for box in truth.anns.values()
    ]


def test_every_photo_is_judged_on_every_category(write, coco):
    labels = read_labels(write("l.json", coco))
    assert (labels.photos.schema, labels.boxes.schema, labels.categories.schema) == (PHOTOS, BOXES, CATEGORIES)
    assert labels.photos["tasks"].to_list() == [["claw hammer", "saw"]] * 2
    assert labels.boxes.rows() == [("a.jpg", "claw hammer", 10, 20, 30, 40, "claw hammer", True, False, 1200, "1")]
    assert labels.categories.row(0) == ("claw hammer", "Claw  Hammer", "1")
    assert labels.classes == {"1": "claw hammer", "2": "saw"}


@pytest.mark.parametrize("id_", [0, -5, "frame-07", "007", 2**70])
def test_ids_are_opaque(write, coco, id_):
    coco["images"][0]["id"] = coco["categories"][0]["id"] = id_
    coco["annotations"][0].update(id=id_, image_id=id_, category_id=id_)
    labels = read_labels(write("l.json", coco))
    assert {table["source_id"][0] for table in (labels.photos, labels.boxes, labels.categories)} == {str(id_)}


def test_numbers_may_be_floats_or_strings(write, coco):
    coco["images"][0].update(width="100", height=80.0)
    coco["annotations"][0].update(image_id=1.0, category_id="1", bbox=["10", 20, 30, "40.5"], iscrowd=1, area=7)
    assert read_labels(write("l.json", coco)).boxes.select("h", "iscrowd", "area").rows() == [(40.5, True, 7)]


@pytest.mark.parametrize("flag", [0, 1, 0.0, 1.0, False, True, None])
def test_iscrowd_is_true_or_false_as_python_takes_it(write, coco, flag):
    coco["annotations"][0]["iscrowd"] = flag
    assert read_labels(write("l.json", coco)).boxes["iscrowd"].item() is bool(flag)


def test_boxes_past_the_edge_stay_as_written_and_those_without_area_are_counted(write, coco):
    kept = [[-5, -5, 20, 20], [90, 70, 50, 50], [3, 3, 0.25, 0.25]]
    skipped = [[5, 5, 0, 9], [5, 5, 9, -1], [100, 5, 9, 9], [5, 80, 9, 9], [-9, 5, 9, 9]]
    coco["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": box} for box in skipped + kept]
    labels = read_labels(write("l.json", coco))
    assert labels.boxes.select("x", "y", "w", "h").to_numpy().tolist() == kept
    assert labels.skipped == len(skipped)


def test_a_size_of_zero_is_unknown_and_costs_no_box(write, coco):
    coco["images"][0].update(width=0, height=0, file_name=".\\day 1\\a.jpg")
    labels = read_labels(write("l.json", coco))
    assert labels.photos.select("file_name", "width").row(0) == ("day 1/a.jpg", None)
    assert len(labels.boxes) == 1


def test_an_unused_parent_category_gives_way_to_its_namesake(write, coco):
    coco["categories"].insert(0, {"id": 0, "name": "claw hammer"})
    assert read_labels(write("l.json", coco)).categories["source_id"].to_list() == ["1", "2"]


def test_a_file_may_be_empty_of_everything(write):
    labels = read_labels(write("l.json", {"images": [], "annotations": [], "categories": []}))
    assert (len(labels.photos), len(labels.boxes), len(labels.categories)) == (0, 0, 0)


def test_a_byte_order_mark_and_crlf_change_nothing(write, coco):
    saved = write("windows.json", "\ufeff" + json.dumps(coco, indent=1).replace("\n", "\r\n"))
    assert read_labels(saved).boxes.equals(read_labels(write("l.json", coco)).boxes)


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("annotations", {"image_id": 9}, r"annotations\[0\].*images has the id 9"),
        ("annotations", {"category_id": 9}, r"annotations\[0\].*categories has the id 9"),
        ("annotations", {"bbox": [1, 2, 3]}, r"annotations\[0\].bbox"),
        ("annotations", {"bbox": [1, 2, 3, float("nan")]}, r"line 1, column \d+.*NaN"),
        ("annotations", {"bbox": [1, 2, 3, "nan"]}, r"annotations\[0\].*finite"),
        ("images", {"id": 2}, r"images\[1\].*id 2"),
        ("images", {"file_name": "b.jpg"}, r"images\[1\].*another id"),
        ("images", {"width": 1e12}, r"images\[0\].*size"),
        ("categories", {"id": 2}, r"categories\[1\].*id 2"),
        ("categories", {"name": " "}, r"categories\[0\].*text"),
    ],
)
def test_an_error_names_the_file_and_the_place(write, coco, table, change, message):
    coco[table][0].update(change)
    with pytest.raises(AffordexError, match=f"l.json, {message}") as error:
        read_labels(write("l.json", coco))
    assert not isinstance(error.value, UsageError)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"images": [\n{"id"', "line 2.*truncated"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("{}".encode("utf-16"), "UTF-8"),
        ("", "is empty"),
        ("[]", "images, annotations and categories"),
    ],
)
def test_a_file_that_is_no_coco_file_gets_its_cause(write, content, message):
    with pytest.raises(AffordexError, match=f"l.json.*{message}"):
        read_labels(write("l.json", content))

import csv
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from affordex.domain.errors import AffordexError
from affordex.domain.tasks import task_name
from affordex.features.labels import Labels, read_labels, write_labels
from affordex.features.labels.results import read_results
from affordex.features.labels.tables import BOXES, CATEGORIES, PHOTOS
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

BOX = ["x", "y", "w", "h"]
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
texts = st.sampled_from(["=1+1", "+x", "-x", "@x", "'=x", "'x", 'a "b", c;', "no", "007", "пила", "🔨"]) | st.text(
    st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6
)


@st.composite
def label_sets(draw):
    """Photos of 64 x 48 with distinct boxes inside them."""
    tasks = draw(st.lists(texts.map(task_name), min_size=1, max_size=3, unique=True))
    names = draw(st.lists(st.sampled_from(["a.png", "b/a.png", "=c d.png", "é.png"]), min_size=1, unique=True))
    ids = draw(st.sampled_from([[None] * 4, ["0", "1", None, str(2**70)], ["007", "x", "-3", "7"]]))
    corner, side = st.floats(0, 24), st.floats(0.01, 24)
    box = st.tuples(st.sampled_from(names), st.sampled_from(tasks), corner, corner, side, side)
    # A file whose boxes all lie in the first pixel is read as fractions.
    box = box.filter(lambda row: row[2] + row[4] > 2)
    boxes = draw(st.lists(box, max_size=6, unique_by=lambda row: (*row[:2], round(row[4], 3))))
    return Labels(
        pl.DataFrame([(name, id_, 64, 48, tasks) for name, id_ in zip(names, ids, strict=False)], PHOTOS, orient="row"),
        pl.DataFrame([(*row, row[1], True, False, row[4] * row[5], None) for row in boxes], BOXES, orient="row"),
        pl.DataFrame([(task, task, None) for task in tasks], CATEGORIES, orient="row"),
        {},
    )


def pairs(labels):
    return set(labels.photos.select("file_name", "tasks").explode("tasks").rows())


@pytest.mark.parametrize(("format", "name"), [("coco", "l.json"), ("csv", "l.csv")])
@quick
@given(labels=label_sets())
def test_a_file_reads_back_as_the_same_boxes_pairs_and_ids(tmp_path_factory, format, name, labels):
    out = tmp_path_factory.mktemp("out") / name
    write_labels(labels, format, out)
    back = read_labels(out)
    assert back.boxes.drop("source_id").equals(labels.boxes.drop("source_id"))
    assert pairs(back) == pairs(labels)
    own = labels.photos.select("file_name", "source_id").drop_nulls()
    assert set(own.rows()) <= set(back.photos.select("file_name", "source_id").rows())


@quick
@given(labels=label_sets())
def test_results_read_back_as_the_same_boxes_and_scores(tmp_path_factory, labels):
    out, scores = tmp_path_factory.mktemp("out") / "r.json", labels.boxes["w"] / 24
    write_labels(labels, "coco-results", out, scores)
    expected = labels.boxes.select("task", *BOX, score=scores)
    assert read_results(out).select("class", *BOX, "score").rows() == expected.rows()


@quick
@given(labels=label_sets())
def test_yolo_reads_back_as_the_same_boxes(tmp_path_factory, labels):
    folder = tmp_path_factory.mktemp("out")
    Image.new("RGB", (64, 48)).save(folder / "photo.png")
    write_labels(labels, "yolo", folder / "set", files=dict.fromkeys(labels.photos["file_name"], folder / "photo.png"))
    back = read_labels(folder / "set", folder / "set/images")
    found, expected = (each.boxes.sort("file_name", maintain_order=True) for each in (back, labels))
    assert pairs(back) == pairs(labels)
    assert found.select("file_name", "task").equals(expected.select("file_name", "task"))
    np.testing.assert_allclose(found[BOX].to_numpy(), expected[BOX].to_numpy(), atol=1e-6)


def test_pycocotools_scores_the_results_of_some_labels_as_perfect(write, coco, tmp_path):
    coco["annotations"][0]["id"] = 0
    labels = read_labels(write("l.json", coco))
    labels = replace(labels, boxes=labels.boxes.with_columns(confidence=0.5))
    write_labels(labels, "coco", tmp_path / "truth.json")
    write_labels(labels, "coco-results", tmp_path / "results.json", scores="confidence")
    truth = COCO(tmp_path / "truth.json")
    evaluation = COCOeval(truth, truth.loadRes(str(tmp_path / "results.json")), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_new_ids_start_at_one_and_other_scripts_load_in_any_locale(write, tmp_path):
    labels = read_labels(write("l.csv", "file,task,x,y,w,h\na.jpg,пила,1,2,3,4\nb.jpg,🔨,1,2,3,4\n"))
    write_labels(labels, "coco", tmp_path / "l.json")
    loaded = COCO(tmp_path / "l.json")
    assert list(loaded.imgs) == list(loaded.cats) == list(loaded.anns) == [1, 2]
    assert [category["name"] for category in loaded.cats.values()] == ["пила", "🔨"]
    assert (tmp_path / "l.json").read_bytes().isascii()


def test_own_ids_stay_numbers_and_a_repeated_one_is_replaced(write, coco, tmp_path):
    coco["annotations"] = [coco["annotations"][0] | {"id": id_} for id_ in (2**70, 1, 1)]
    write_labels(read_labels(write("l.json", coco)), "coco", tmp_path / "out.json")
    assert [box["id"] for box in json.loads((tmp_path / "out.json").read_text())["annotations"]] == [2**70, 1, 2]


def test_only_csv_keeps_boxes_that_are_not_preferred(write, tmp_path):
    labels = read_labels(write("l.csv", "file,task,x,y,w,h,class,preferred\na.jpg,cut,1,2,3,4,spoon,0\n"))
    write_labels(labels, "csv", tmp_path / "out.csv")
    write_labels(labels, "coco", tmp_path / "out.json")
    assert read_labels(tmp_path / "out.csv").boxes.equals(labels.boxes)
    assert not COCO(tmp_path / "out.json").anns


@pytest.mark.parametrize("sign", "=+-@")
def test_no_csv_cell_is_a_formula(write, coco, tmp_path, sign):
    coco["categories"][0]["name"] = coco["images"][0]["file_name"] = f"{sign}sum(a1)"
    coco["annotations"][0]["bbox"][0] = -1
    write_labels(read_labels(write("l.json", coco)), "csv", tmp_path / "l.csv", pl.Series([0.5]))
    row = next(csv.DictReader((tmp_path / "l.csv").read_text("utf-8-sig").splitlines()))
    assert row["file"] == row["task"] == row["class"] == f"'{sign}sum(a1)"
    assert (row["x"], row["score"]) == ("-1.0", "0.5")


def test_yolo_boxes_are_clipped_and_files_stay_inside_the_folder(write, coco, tmp_path):
    coco["images"][0]["file_name"] = "/x/../../a.jpg"
    coco["annotations"][0]["bbox"] = [-50, 40, 100, 100]
    write_labels(read_labels(write("l.json", coco)), "yolo", tmp_path / "set")
    assert (tmp_path / "set/labels/x/a.txt").read_text() == "0 0.25 0.75 0.5 0.5\n"
    assert (tmp_path / "set/labels/b.txt").read_text() == ""


@pytest.mark.parametrize(("change", "message"), [({"file_name": "b.png"}, "share one"), ({"width": None}, "size")])
def test_what_yolo_cannot_hold_is_refused_before_anything_is_written(write, coco, tmp_path, change, message):
    coco["images"][0].update(change)
    with pytest.raises(AffordexError, match=message):
        write_labels(read_labels(write("l.json", coco)), "yolo", tmp_path / "set")
    assert not (tmp_path / "set").exists()


def test_yolo_does_not_write_among_other_files(write, coco, tmp_path):
    with pytest.raises(AffordexError, match="not empty"):
        write_labels(read_labels(write("l.json", coco)), "yolo", tmp_path)

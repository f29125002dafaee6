"""Other systems' labels, detections and predictions, from the file to the AP."""

import json
import sys
import unicodedata
from pathlib import Path

import pytest
from affordex.domain.errors import AffordexError
from affordex.features.labels.coco_classes import COCO_CLASSES
from affordex.pipelines.build import build
from affordex.pipelines.evaluate import evaluate, import_predictions
from affordex.pipelines.export import export
from affordex.pipelines.ingest import task_lookup
from affordex.pipelines.ingest.file_names import respelled
from affordex.pipelines.score import score
from affordex.pipelines.stages import Stages

sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))
from kills_world import MODELS, SIZE, Colours, blocks, draw, draw_folder, write_labels

BOX, OTHER = [10, 5, 20, 20], [60, 5, 20, 20]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


@pytest.fixture
def ap(store, write):
    """Imports predictions, given as rows or as a path, and gives AP by task."""

    def measure(predictions, **options):
        file = write("predictions.json", predictions) if isinstance(predictions, list) else predictions
        import_predictions(file, run="theirs", store=store, **{"replace": True} | options)
        return dict(evaluate(["theirs"], store=store).select("task", "ap50").rows())

    return measure


def coco(names, categories, boxes, first=1):
    """`boxes` are the photo's id, the category's id and the box."""
    return {
        "images": [{"id": id_, "file_name": name} for id_, name in enumerate(names, first)],
        "categories": [{"id": id_, "name": name} for id_, name in categories.items()],
        "annotations": [{"image_id": photo, "category_id": id_, "bbox": box} for photo, id_, box in boxes],
    }


def row(image, category, box=BOX, score=0.9, **more):
    return {"image_id": image, "category_id": category, "bbox": box, "score": score, **more}


def classes(rows, store):
    return [name for (name,) in rows(store, "select class from boxes where source = 'detected' order by x")]


@pytest.fixture
def yolo(write, tmp_path, store):
    """Three classes. 2.png has a hammer at BOX, and 1.png a saw."""
    for name, index in (("2", 0), ("1", 1)):
        draw(tmp_path / f"set/images/{name}.png", index)
        write(f"set/labels/{name}.txt", f"{index} {20 / SIZE[0]} {15 / SIZE[1]} {20 / SIZE[0]} {20 / SIZE[1]}")
    build(labels=write("set/data.yaml", "val: images\nnames: [hammer, saw, awl]"), store=store)
    return tmp_path / "set"


def test_predictions_for_yolo_labels_count_classes_as_their_writer_does(yolo, ap):
    perfect = {"hammer": 1, "saw": 1, "awl": None}
    assert ap([row(2, 1, file_name="2.png"), row(1, 2, file_name="1.png")]) == perfect
    assert ap([row(2, 0), row(1, 1)]) == perfect
    assert ap([row(2, 1), row(1, 2), row(1, 3)]) == perfect
    corners = [10, 5, 30, 5, 30, 25, 10, 25]
    assert ap([row(2, 1, None, poly=corners, file_name="2.png")])["hammer"] == 1
    assert ap([row(2, 0, [10 / 96, 5 / 32, 20 / 96, 20 / 32])])["hammer"] == 1
    with pytest.raises(AffordexError, match="category_id 1 may be 'hammer' or 'saw'"):
        ap([row(2, 1), row(1, 2)])
    with pytest.raises(AffordexError, match="do not explain category_id 4"):
        ap([row(2, 1, file_name="2.png"), row(1, 4, file_name="1.png")])


def test_an_export_of_yolo_labels_counts_from_one_and_imports_as_itself(yolo, ap, store, tmp_path):
    export(dataset="default", out=tmp_path / "labels.json", store=store)
    assert [each["id"] for each in json.loads((tmp_path / "labels.json").read_text())["categories"]] == [1, 2, 3]
    export(dataset="default", out=tmp_path / "results.json", format="coco-results", store=store)
    results = json.loads((tmp_path / "results.json").read_text())
    assert ap([each | {"image_id": 3 - each["image_id"]} for each in results]) == {"hammer": 1, "saw": 1, "awl": None}


def test_ultralytics_detections_get_the_labels_classes_and_never_cocos(yolo, write, store, rows):
    found = write("found.json", [row(2, 1, file_name="2.png"), row(1, 2, OTHER, file_name="1.png")])
    options = {"store": store, "dataset": "found", "detections": found, "encoders": [Colours()]}
    build(yolo, **options)
    assert classes(rows, store) == [None, None]
    build(yolo, labels=yolo, **options)
    assert classes(rows, store) == ["hammer", "saw"]
    write("found.json", [row(2, 1), row(1, 47)])
    with pytest.raises(AffordexError, match="do not explain category_id 47"):
        build(yolo, **options)


def test_detections_again_with_labels_take_their_photos_and_classes(write, store, rows, tmp_path):
    photos = draw_folder(tmp_path / "photos", range(1, 3))
    options = {"store": store, "detections": write("found.json", [row(1, 1)]), "encoders": [Colours()]}
    query = "select file_name, class from boxes join photos using (photo_id) where source = 'detected'"
    build(tmp_path / "photos", **options)
    assert rows(store, query) == [("1.png", "person")]
    labels = write("l.json", coco(photos, {1: "hammer"}, [], first=0))
    build(tmp_path / "photos", labels=labels, **options)
    assert rows(store, query) == [("2.png", "hammer")]
    assert build(tmp_path / "photos", labels=labels, **options).built == 0


def test_photos_go_by_the_labels_ids_or_by_names_whichever_explains_every_row(write, store, ap):
    build(labels=write("l.json", coco(["1.png", "2.png"], {0: "saw"}, [(0, 0, BOX), (1, 0, OTHER)], 0)), store=store)
    assert ap([row(0, 0), row(1, 0, OTHER)]) == {"saw": 1}
    assert ap([row(1, 0), row(2, 0, OTHER)]) == {"saw": 1}
    assert ap([row(1, 1, file_name="1.png"), row(2, 1, OTHER, file_name="2.png")]) == {"saw": 1}
    with pytest.raises(AffordexError, match="image_id 9 is no photo"):
        ap([row(1, 0), row(9, 0)])
    with pytest.raises(AffordexError, match="do not explain category_id 1"):
        ap([row(0, 0), row(1, 1)])


def test_predictions_for_one_split_are_not_measured_against_two(write, store, ap):
    build(labels=write("l.json", coco(["train/a.png", "val/b.png"], {1: "saw"}, [(1, 1, BOX)])), store=store)
    with pytest.raises(AffordexError, match=r"split val alone.*also judges train"):
        ap([row("b", 1, file_name="b.png")])


def test_ultralytics_numbers_cocos_classes_with_or_without_gaps(write, store, ap):
    build(labels=write("l.json", coco(["a.png"], COCO_CLASSES, [(1, 90, BOX), (1, 13, OTHER)])), store=store)
    for last, sign in ((90, 13), (80, 12)):
        found = ap([row("a", last, file_name="a.png"), row("a", sign, OTHER, file_name="a.png")])
        assert found["toothbrush"] == found["stop sign"] == 1


def test_the_later_category_ids_hold_also_for_the_same_predictions(write, store, ap):
    predictions = write("p.json", [row(1, 1), row(1, 2, OTHER)])
    for ids, expected in (((2, 1), 0), ((1, 2), 1)):
        names = dict(zip(ids, ("hammer", "saw"), strict=True))
        build(labels=write("l.json", coco(["a.png"], names, [(1, ids[0], BOX), (1, ids[1], OTHER)])), store=store)
        assert ap(predictions, replace=False) == {"hammer": expected, "saw": expected}
    build(labels=write("l.json", coco(["a.png"], {1: "mallet", 2: "saw"}, [(1, 1, BOX), (1, 2, OTHER)])), store=store)
    assert ap(predictions) == {"hammer": 0, "mallet": 1, "saw": 1}


def test_coco_tasks_results_find_their_task_by_name_or_by_photos(write, store, ap, tmp_path):
    for number, photos in ((1, [1, 2]), (10, [2, 3])):
        labels = coco([f"{n}.jpg" for n in photos], {}, [(n, 1, BOX) for n in photos], photos[0])
        labels["annotations"] = [each | {"COCO_category_id": 46} for each in labels["annotations"]]
        write(f"labels/task_{number}_test.json", labels)
        write(f"out/detections_wa:True_tn:{number}_f:none.json", [row(n, 1, COCO_category_id=46) for n in photos])
    build(labels=tmp_path / "labels", store=store)
    assert ap(tmp_path / "out") == {"step on": 1, "serve wine": 1}
    assert ap(tmp_path / "out/*tn:10*") == {"serve wine": 1}
    assert ap([row(2, 1), row(3, 1)]) == {"serve wine": 1}
    assert ap([row(1, 1), row(2, 1), row(2, 10), row(3, 10)]) == {"step on": 1, "serve wine": 1}
    with pytest.raises(AffordexError, match="do not show which"):
        ap([row(2, 1)])
    with pytest.raises(AffordexError, match="task 4, which"):
        ap(write("task_4_results.json", [row(2, 1)]))


def test_lvis_judges_only_listed_pairs_and_forgives_where_it_is_not_exhaustive(write, store, ap, rows):
    labels = coco("abcd", {1: "hammer", 2: "saw"}, [(1, 1, BOX), (2, 1, BOX)])
    for image, absent, partial in zip(labels["images"], ([], [], [1], []), ([], [1], [], []), strict=True):
        image["coco_url"] = f"http://host.invalid/val2017/{image.pop('file_name')}.jpg"
        image.update(width=96, height=32, neg_category_ids=absent, not_exhaustive_category_ids=partial)
    assert build(labels=write("l.json", labels), store=store).pairs_added == 3
    assert rows(store, "select min(file_name) from photos") == [("val2017/a.jpg",)]
    hits = [row(1, 1, score=0.5), row(2, 1, score=0.5)]
    assert ap([*hits, row(2, 1, OTHER), row(4, 1)]) == {"hammer": 1}
    assert ap([*hits, row(3, 1)]) == {"hammer": pytest.approx(2 / 3)}


def test_a_difficult_object_forgives_by_plain_iou_and_stays_so(write, store, ap):
    def voc(*things):
        corners = "<xmin>{}</xmin><ymin>1</ymin><xmax>{}</xmax><ymax>100</ymax>"
        thing = "<object><name>saw</name><difficult>{}</difficult><bndbox>" + corners + "</bndbox></object>"
        return f"<annotation>{''.join(thing.format(*each) for each in things)}</annotation>"

    def saw(*boxes):
        return ap([row("a", 1, box, 1 - n / 10, category_name="saw") for n, box in enumerate(boxes)])["saw"]

    easy, hard, inside = [20, 0, 100, 100], [0, 0, 100, 100], [0, 0, 10, 10]
    build(labels=write("a.xml", voc((1, 1, 100), (0, 21, 120))), store=store)
    build(labels=write("b.xml", voc((0, 1, 100)).replace("saw", "awl")), store=store)
    assert (saw(hard, hard, easy), saw(inside, easy), saw(hard)) == (1, 0.5, 0)


def test_a_photo_with_no_box_above_the_threshold_is_part_of_the_ap(write, store, tmp_path):
    labels = write_labels(tmp_path / "l.json", draw_folder(tmp_path / "photos", range(2)), ("red",))
    found = write("found.json", [row(f"{seed}.png", 1, blocks(seed)["red"], 0.9 - seed / 2) for seed in range(2)])
    options = {"labels": labels, "detections": found, "encoders": [Colours()], "store": store}
    assert build(tmp_path / "photos", min_confidence=0.5, **options).built == 2
    score(store=store, model="clip", run="half")
    [figures] = evaluate(["half"], store=store).filter(task="red").select("ap50", "photos", "stale").rows()
    assert figures == (pytest.approx(51 / 101), 2, False)
    assert build(tmp_path / "photos", min_confidence=0.95, **options).already_done == 2
    score(store=store, model="clip", run="none")
    assert evaluate(["none"], store=store).filter(task="red")["ap50"].item() == 0


def test_many_tasks_are_looked_up_with_progress(write, store, monkeypatch):
    monkeypatch.setattr(task_lookup, "TASKS_AT_ONCE", 2)
    steps, stages = [], Stages()
    monkeypatch.setattr(stages, "progress", lambda _, done, total: steps.append((done, total)))
    labels = write("l.json", coco(["a.png"], {1: "saw", 2: "awl", 3: "hammer"}, []))
    assert build(labels=labels, store=store, stages=stages).tasks == 3
    assert steps == [(0, 3), (2, 3), (3, 3)]


NAMES = {
    "0a1b2c3d-a.png": "..\\..\\label-studio\\media\\upload\\4\\0a1b2c3d-a.png",
    "b.png": "/data/upload/4/9f8e7d6c-b.png",
    "c d.png": "https://host.invalid/bucket/c%20d.png?signature=a/b",
    "é.png": unicodedata.normalize("NFD", "é.png"),
    "f.png": "C:\\Users\\me\\Shed\\F.PNG",
    "g (1).png": "images/5e6f7a8b__9f8e7d6c-g_1.png",
    "frame_000001.png": "frame_000001",
}


@pytest.mark.parametrize("order", ["together", "labels later", "photos later"])
def test_names_from_other_machines_find_their_photos(write, store, rows, tmp_path, order):
    for seed, name in enumerate(NAMES):
        draw(tmp_path / "export/images" / name, seed)
    labels = coco(NAMES.values(), {1: "saw"}, [(n, 1, [n, 1, 9, 9]) for n in range(len(NAMES))], 0)
    photos, labels = {"photos": tmp_path / "export"}, {"labels": write("l.json", labels)}
    steps = {"together": [photos | labels], "labels later": [photos, labels], "photos later": [labels, photos]}[order]
    for step in [*steps, labels]:
        build(store=store, **step, **MODELS)
    found = rows(store, "select path from photos left join labels using (photo_id) order by x")
    assert [Path(path).name for (path,) in found] == list(NAMES)


def test_yolo_labels_without_photos_find_them_after_the_build(write, store, rows, tmp_path):
    build(draw(tmp_path / "photos/shed/a b.png", 1).parents[1], store=store, **MODELS)
    write("export/labels/0a1b2c3d-a_b.txt", "0 0.5 0.5 0.25 0.5")
    build(labels=write("export/classes.txt", "saw"), store=store)
    found = rows(store, "select file_name, x, y, w, h from photos left join labels using (photo_id)")
    assert found == [("shed/a b.png", 36, 8, 24, 16)]


def test_a_name_takes_no_photo_of_another_folder_and_two_candidates_are_refused():
    photos = [(name, f"/set/{name}") for name in ("train/a.png", "monday/b.png", "friday/b.png", "friday/c.png")]
    assert respelled(["/x/val/a.png", "sunday/c.png", "/x/monday/c.png", "friday/20240131-c.png"], photos) == {}
    assert respelled(["D:/monday/B.png"], photos) == {"D:/monday/B.png": "/set/monday/b.png"}
    with pytest.raises(AffordexError, match=r"may be /set/monday/b\.png or /set/friday/b\.png"):
        respelled(["/upload/4/b.png"], photos)

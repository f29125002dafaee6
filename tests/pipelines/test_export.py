import json
import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest
import supervision
from affordex.domain.errors import AffordexError, UsageError
from affordex.pipelines.build import build
from affordex.pipelines.evaluate import evaluate, import_predictions
from affordex.pipelines.export import export, export_views
from affordex.pipelines.score import score
from affordex.queries import connect
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

LABELS = """
select file_name, p.source_id, task, x, y, w, h, preferred, iscrowd, {more}
from labels as l join photos as p using (dataset, photo_id) where dataset = '{dataset}' order by all
"""


@pytest.fixture(scope="module")
def scored(built_coco_tasks, tmp_path_factory):
    store = shutil.copytree(built_coco_tasks / "store", tmp_path_factory.mktemp("export") / "store")
    score(store=store, run="mine")
    return store


@pytest.fixture(scope="module")
def oracle(data, tmp_path_factory):
    store = tmp_path_factory.mktemp("export") / "store"
    build(labels=data / "ap-oracle/instances_val2014_100.json", store=store)
    import_predictions(data / "ap-oracle/instances_val2014_fakebbox100_results.json", run="theirs", store=store)
    return store


def coco_ap(labels, results, categories=None):
    """AP over the ten thresholds, and at 0.5."""
    truth = COCO(labels)
    evaluation = COCOeval(truth, truth.loadRes(str(results)), "bbox")
    evaluation.params.catIds = categories or evaluation.params.catIds
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return pytest.approx(tuple(evaluation.stats[:2]), abs=1e-9)


def our_ap(store, run, **filters):
    return evaluate([run], store=store).filter(run=run, **filters).select("ap", "ap50").mean().row(0)


def test_results_give_our_ap_against_the_users_own_label_file(oracle, data, tmp_path):
    export("theirs", out=tmp_path / "results.json", store=oracle)
    assert our_ap(oracle, "theirs") == coco_ap(data / "ap-oracle/instances_val2014_100.json", tmp_path / "results.json")


def test_results_by_task_give_our_ap_against_the_files_of_coco_tasks(scored, built_coco_tasks, tmp_path):
    export("mine", out=tmp_path, format="coco-tasks", store=scored)
    for number, task in {2: "sit comfortably", 10: "serve wine"}.items():
        labels, results = built_coco_tasks / f"task_{number}_test.json", tmp_path / f"task_{number}_results.json"
        assert our_ap(scored, "mine", task=task) == coco_ap(labels, results, [1])
    assert our_ap(scored, "mine")[1] > 0


@pytest.mark.parametrize(("image_id", "category_id"), [("7", 3), (7, "3"), ("7", "3")])
def test_ids_in_quotes_are_exported_in_quotes(tmp_path, store, image_id, category_id):
    box = {"image_id": image_id, "category_id": category_id, "bbox": [0, 0, 9, 9]}
    labels = {
        "info": {},
        "images": [{"id": image_id, "file_name": "a.jpg", "width": 20, "height": 20}],
        "annotations": [box | {"id": 1, "area": 81, "iscrowd": 0}],
        "categories": [{"id": category_id, "name": "cut"}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    (tmp_path / "mine.json").write_text(json.dumps([box | {"score": 1}]))
    (tmp_path / "more.csv").write_text("file,task,x,y,w,h\nb.jpg,dig,5,5,9,9\n")
    for file in ("labels.json", "more.csv"):
        build(labels=tmp_path / file, store=store)
    import_predictions(tmp_path / "mine.json", run="mine", store=store)
    export("mine", tasks=["cut"], out=tmp_path / "results.json", store=store)
    assert coco_ap(tmp_path / "labels.json", tmp_path / "results.json") == (1, 1)


def test_ids_that_are_made_up_agree_between_labels_and_a_part_of_a_run(tmp_path):
    (tmp_path / "labels.csv").write_text("file,task,x,y,w,h\na.jpg,cut,0,0,9,9\nb.jpg,dig,5,5,9,9\nc.jpg,dig,1,1,9,9\n")
    store = tmp_path / "store"
    build(labels=tmp_path / "labels.csv", store=store)
    boxes = [
        {"image_id": name, "category_id": 0, "category_name": task, "bbox": [0, 0, 9, 9], "score": 1}
        for name, task in [("a.jpg", "cut"), ("b.jpg", "dig"), ("c.jpg", "dig")]
    ]
    (tmp_path / "mine.json").write_text(json.dumps(boxes))
    import_predictions(tmp_path / "mine.json", run="mine", store=store)
    with pytest.raises(AffordexError, match="judged on different photos"):
        export(dataset="default", out=tmp_path / "labels.json", store=store)
    export(dataset="default", tasks=["dig"], out=tmp_path / "labels.json", store=store)
    export("mine", tasks=["Dig"], out=tmp_path / "results.json", store=store)
    truth = COCO(tmp_path / "labels.json")
    results = json.loads((tmp_path / "results.json").read_text())
    named = [(truth.imgs[row["image_id"]]["file_name"], truth.cats[row["category_id"]]["name"]) for row in results]
    assert named == [("b.jpg", "dig"), ("c.jpg", "dig")]


def test_exported_results_import_as_the_same_run(coco_tasks, tmp_path, rows):
    score(store=coco_tasks, run="mine")
    export("mine", out=tmp_path / "results.json", store=coco_tasks)
    assert import_predictions(tmp_path / "results.json", run="again", store=coco_tasks) == 0
    query = "select task, photo_id, rank, x, y, w, h, score from predictions where run = '{}' order by all"
    assert rows(coco_tasks, query.format("again")) == rows(coco_tasks, query.format("mine")) != []


def test_annotations_import_as_the_same_labels_with_the_same_ids(oracle, tmp_path, rows):
    export(dataset="default", out=tmp_path / "labels.json", store=oracle)
    build(labels=tmp_path / "labels.json", store=tmp_path / "again")
    query = LABELS.format(dataset="default", more="area, l.source_id")
    assert rows(tmp_path / "again", query) == rows(oracle, query) != []


def test_csv_imports_as_the_same_pairs_and_labels(scored, tmp_path, rows):
    export(dataset="default", out=tmp_path / "labels.csv", store=scored)
    build(labels=tmp_path / "labels.csv", store=tmp_path / "again")
    pairs = "select file_name, task from pairs join photos using (dataset, photo_id) order by all"
    for query in (pairs, LABELS.format(dataset="default", more="class")):
        assert rows(tmp_path / "again", query) == rows(scored, query) != []


def test_yolo_and_annotations_of_a_run_hold_its_selected_boxes(scored, data, tmp_path, rows):
    summary = export("mine", out=tmp_path / "yolo", format="yolo", store=scored)
    export("mine", out=tmp_path / "coco.json", format="coco-annotations", store=scored)
    expected = rows(scored, "select path, task, x, y, x + w, y + h from predictions where selected order by all")
    assert summary.boxes == len(expected) > 0
    for loaded in (
        supervision.DetectionDataset.from_yolo(
            *(str(tmp_path / "yolo" / part) for part in ("images", "labels", "data.yaml"))
        ),
        supervision.DetectionDataset.from_coco(str(data / "coco-tasks/images"), str(tmp_path / "coco.json")),
    ):
        found = [
            (Path(path).name, loaded.classes[index], corners.tolist())
            for path, boxes in loaded.annotations.items()
            for index, corners in zip(boxes.class_id, boxes.xyxy, strict=True)
        ]
        assert len(found) == len(expected)
        for path, task, *corners in expected:
            assert (Path(path).name, task, pytest.approx(corners, abs=0.01)) in found


def test_yolo_labels_import_as_the_same_boxes(coco_tasks, tmp_path, rows):
    export(dataset="default", tasks=["serve wine"], out=tmp_path / "yolo", format="yolo", store=coco_tasks)
    build(tmp_path / "yolo", labels=tmp_path / "yolo", dataset="again", detector="detr", max_boxes=20, store=coco_tasks)
    query = """select image_id, round(x, 3), round(y, 3), round(w, 3), round(h, 3)
        from labels join photos using (dataset, photo_id)
        where dataset = '{}' and task = 'serve wine' and preferred and not iscrowd order by all"""
    assert rows(coco_tasks, query.format("again")) == rows(coco_tasks, query.format("default")) != []


def test_flat_files_hold_every_prediction_under_the_users_names(scored, tmp_path, rows):
    query = "select file_name, source_id, task, score, selected from predictions join photos using (photo_id)"
    expected = sorted(rows(scored, query))
    for name in ("all.parquet", "all.csv"):
        export("mine", out=tmp_path / name, store=scored)
    parquet = pl.read_parquet(tmp_path / "all.parquet").select("file_name", "image_id", "task", "score", "selected")
    csv = pl.read_csv(tmp_path / "all.csv", schema_overrides={"image_id": pl.String}).drop_nulls("score")
    assert sorted(parquet.rows()) == sorted(csv.select("file", "image_id", "task", "score", "preferred").rows())
    assert sorted(parquet.rows()) == expected
    middle = parquet["score"].median()
    above = export("mine", out=tmp_path / "above.json", format="coco-annotations", min_score=middle, store=scored)
    assert above.boxes == len(COCO(above.out).anns) == sum(row[3] >= middle for row in expected)
    assert export("mine", out=tmp_path / "few.csv", selected=True, store=scored).boxes == parquet["selected"].sum()
    assert export("mine", out=tmp_path / "none.json", min_score=2, store=scored).out.read_text() == "[]"


def test_photos_of_one_name_stay_apart(coco_tasks, rows, tmp_path):
    paths = [path for (path,) in rows(coco_tasks, "select path from photos order by path limit 2")]
    for folder, path in zip("ab", paths, strict=True):
        (tmp_path / folder).mkdir()
        shutil.copy(path, tmp_path / folder / "photo.jpg")
        build(tmp_path / folder, dataset="two", detector="detr", max_boxes=20, store=coco_tasks)
    score("two", tasks=["sit down"], run="mine", store=coco_tasks)
    export("mine", out=tmp_path / "boxes.json", format="coco-annotations", min_score=0, store=coco_tasks)
    loaded = COCO(tmp_path / "boxes.json")
    counts = {image["file_name"]: len(loaded.imgToAnns[id_]) for id_, image in loaded.imgs.items()}
    assert counts == dict(rows(coco_tasks, "select path, count(*) from predictions group by path"))


def test_a_snapshot_holds_every_view_for_a_plain_duckdb(scored, tmp_path):
    counts, ours = export_views(tmp_path / "it's a=b", store=scored), connect(scored)
    assert set(counts) == {name for (name,) in ours.sql("show tables").fetchall()}
    for view in ("task_ap", "labels", "predictions"):
        theirs = duckdb.read_parquet(str(tmp_path / "it's a=b" / f"{view}.parquet"), hive_partitioning=False)
        assert theirs.order("all").fetchall() == ours.table(view).order("all").fetchall()
        assert counts[view] == len(theirs) > 0


def test_the_users_files_are_replaced_only_when_asked(scored, tmp_path, affordex):
    (file := tmp_path / "results.json").write_text("mine")
    assert "--overwrite" in affordex("export", "mine", "--out", file, "--store", scored, status=1).stderr
    with pytest.raises(AffordexError, match="not empty"):
        export_views(tmp_path, store=scored)
    with pytest.raises(AffordexError, match="not empty"):
        export("mine", out=tmp_path, format="yolo", overwrite=True, store=scored)
    affordex("export", "--view", "runs", "--out", ".", "--overwrite", "--store", scored)
    assert file.read_text() == "mine"
    affordex("export", "mine", "--format", "coco", "--out", file, "--overwrite", "--store", scored)
    assert json.loads(file.read_text())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results.json", "runs.parquet"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ({"run": "other"}, AffordexError, "Choose from: mine"),
        ({"run": "mine", "tasks": ["fly"]}, AffordexError, "no task named 'fly'"),
        ({"run": "mine", "format": "voc"}, UsageError, "Choose format= from coco"),
        ({"dataset": "default", "selected": True}, UsageError, "for a run"),
        ({}, UsageError, "Export one of"),
    ],
)
def test_a_wrong_call_writes_nothing(scored, tmp_path, call, error, message):
    with pytest.raises(error, match=message):
        export(**call, out=tmp_path / "new/out.json", store=scored)
    assert not list(tmp_path.iterdir())


def test_nothing_is_written_into_the_store(scored):
    with pytest.raises(AffordexError, match="inside the store"):
        export_views(scored / "photos", overwrite=True, store=scored)

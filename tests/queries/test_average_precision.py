import contextlib
import io
import json

import numpy as np
import pytest
from affordex.pipelines.build import build
from affordex.pipelines.evaluate import import_predictions
from affordex.queries import connect
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

SIZES = ["all", "small", "medium", "large"]


def oracle(labels, results, photos=None):
    """pycocotools' AP by category name, as an array of thresholds x sizes. NaN where there is no truth."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(labels)
        evaluation = COCOeval(truth, truth.loadRes(str(results)), "bbox")
        evaluation.params.imgIds = photos or evaluation.params.imgIds
        evaluation.evaluate()
        evaluation.accumulate()
    ap = evaluation.eval["precision"][..., -1].mean(1)
    ap[ap < 0] = np.nan
    return {truth.cats[id]["name"]: ap[:, place] for place, id in enumerate(evaluation.params.catIds)}


def imported(folder, labels, results):
    build(store=folder / "store", labels=labels)
    import_predictions(results, run="theirs", store=folder / "store")
    return connect(folder / "store")


def assert_equal(rows, expected):
    """A task without a row has neither truth nor predictions."""
    ours = dict(rows)
    ours = [np.nan if ours.get(task) is None else ours[task] for task in expected]
    np.testing.assert_allclose(ours, list(expected.values()), rtol=0, atol=1e-9)


def assert_every_way_equal(sql, expected, where="true"):
    for size_index, size in enumerate(SIZES):
        for iou, steps in ((0.5, [0]), (0.75, [5]), (None, range(10))):
            query = f"select task, average_precision(m, iou := ?, size := ?) from matches m where {where} group by task"
            rows = sql.execute(query, [iou, size]).fetchall()
            assert_equal(rows, {task: ap[list(steps), size_index].mean() for task, ap in expected.items()})


def write(folder, images, annotations, results, categories=("mug", "spoon")):
    labels = {
        "images": [{"id": id, "file_name": f"{id}.jpg", "width": 400, "height": 400} for id in images],
        "categories": [{"id": id, "name": name} for id, name in enumerate(categories, 1)],
        "annotations": annotations,
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "results.json").write_text(json.dumps(results))
    return folder / "labels.json", folder / "results.json"


def label(id, image, box, category=1, crowd=0):
    return {
        "id": id,
        "image_id": image,
        "category_id": category,
        "bbox": box,
        "area": box[2] * box[3],
        "iscrowd": crowd,
    }


def result(image, box, score, category=1):
    return {"image_id": image, "category_id": category, "bbox": box, "score": score}


@pytest.fixture(scope="module")
def sample(data, tmp_path_factory):
    files = data / "ap-oracle/instances_val2014_100.json", data / "ap-oracle/instances_val2014_fakebbox100_results.json"
    return files, imported(tmp_path_factory.mktemp("oracle"), *files)


def test_the_mean_of_task_ap_is_cocos_published_figure(sample):
    [(ap, ap50)] = sample[1].sql("select avg(ap), avg(ap50) from task_ap").fetchall()
    assert ap == pytest.approx(0.5045806987249628, abs=1e-9)
    assert ap50 == pytest.approx(0.6969727247299577, abs=1e-9)


def test_each_class_and_size_of_cocos_sample_equals_pycocotools(sample):
    files, sql = sample
    assert_every_way_equal(sql, oracle(*files))


def test_a_slice_by_photos_equals_pycocotools_on_those_photos(sample):
    files, sql = sample
    photos = [image["id"] for image in json.loads(files[0].read_text())["images"] if image["id"] % 3 == 0]
    chosen = "photo_id in (select photo_id from photos where source_id::int % 3 = 0)"
    assert_every_way_equal(sql, oracle(*files, photos), chosen)


@pytest.mark.parametrize("seed", range(5))
def test_ties_crowds_and_empty_photos_equal_pycocotools(seed, tmp_path):
    random = np.random.default_rng(seed)
    images = random.choice(200, 30, replace=False).tolist()

    def box():
        # On a coarse grid, overlaps tie and land on thresholds, and areas land on the limits of the sizes.
        return [*(16 * random.integers(0, 3, 2)).tolist(), *random.choice([16, 32, 48, 64, 96, 128], 2).tolist()]

    def category():
        return int(random.integers(1, 3))

    labelled = [image for image in images[:22] for _ in range(random.integers(1, 9))]
    annotations = [
        label(id, image, box(), category(), int(random.random() < 0.15)) for id, image in enumerate(labelled, 1)
    ]
    predicted = [image for image in images[5:] for _ in range(random.choice([0, 3, 12, 260], p=[0.1, 0.4, 0.4, 0.1]))]
    results = [result(image, box(), int(random.integers(5)) / 4, category()) for image in predicted]
    files = write(tmp_path, images, annotations, [results[place] for place in random.permutation(len(results))])
    sql, expected = imported(tmp_path, *files), oracle(*files)

    assert_every_way_equal(sql, expected)
    for column, steps in (("ap50", [0]), ("ap50_selected", [0]), ("ap", list(range(10)))):
        rows = sql.sql(f"select task, {column} from task_ap").fetchall()
        assert_equal(rows, {task: ap[steps, 0].mean() for task, ap in expected.items()})
    with_mugs = sorted({box["image_id"] for box in annotations if box["category_id"] == 1 and not box["iscrowd"]})
    rows = sql.sql("select task, ap50_positive_photos from task_ap").fetchall()
    assert_equal(rows, {"mug": oracle(*files, with_mugs)["mug"][0, 0]})


def test_perfect_predictions_score_one_even_for_annotation_id_zero(tmp_path):
    sql = imported(tmp_path, *write(tmp_path, [0], [label(0, 0, [5, 5, 50, 50])], [result(0, [5, 5, 50, 50], 0.9)]))
    assert sql.sql("select task, ap from task_ap order by task").fetchall() == [("mug", 1), ("spoon", None)]


def test_no_predictions_score_zero_where_there_is_truth_and_null_where_there_is_none(tmp_path):
    sql = imported(tmp_path, *write(tmp_path, [1], [label(1, 1, [5, 5, 50, 50])], []))
    assert sql.sql("select task, ap50 from task_ap order by task").fetchall() == [("mug", 0), ("spoon", None)]


def test_each_prediction_and_missed_label_has_its_outcome(tmp_path):
    labels = [label(1, 1, [0, 0, 50, 50]), label(2, 1, [100, 0, 50, 50]), label(3, 1, [0, 200, 100, 100], crowd=1)]
    boxes = [[0, 0, 50, 50], [1, 1, 50, 50], [125, 0, 50, 50], [10, 210, 20, 20], [300, 300, 20, 20]]
    results = [result(1, box, 1 - place / 10) for place, box in enumerate(boxes)]
    sql = imported(tmp_path, *write(tmp_path, [1], labels, results))
    assert sql.sql("select outcome, label_id from matches order by score desc nulls last").fetchall() == [
        ("hit", 1),
        ("duplicate", 1),
        ("poor box", 2),
        ("ignored", 3),
        ("background", None),
        ("missed", 2),
    ]

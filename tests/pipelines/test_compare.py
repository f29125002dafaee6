import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from affordex.app.plot import save_plot
from affordex.domain.errors import AffordexError, UsageError
from affordex.pipelines.build import build
from affordex.pipelines.compare import compare
from affordex.pipelines.evaluate import import_predictions
from affordex.pipelines.score import score
from affordex.queries.metrics.bootstrap import weightings
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..browsing import LEFT, RIGHT, squares

ODD_NAME = r"_$\oops$ <b>刀"


@pytest.fixture(scope="module")
def truth(data):
    labels = json.loads((data / "ap-oracle/instances_val2014_100.json").read_text())
    labels["categories"] = labels["categories"][:12]
    kept = {category["id"] for category in labels["categories"]}
    labels["annotations"] = [box for box in labels["annotations"] if box["category_id"] in kept]
    return labels


@pytest.fixture(scope="module")
def results(data, truth):
    """Boxes with scores that never tie, and wrong ones among them."""
    rows = json.loads((data / "ap-oracle/instances_val2014_fakebbox100_results.json").read_text())
    rows = [row for row in rows if row["category_id"] in {category["id"] for category in truth["categories"]}]
    random = np.random.default_rng(0)
    wrong = [row | {"image_id": rows[random.integers(len(rows))]["image_id"]} for row in rows]
    return [row | {"score": random.random()} for row in rows + wrong]


@pytest.fixture(scope="module")
def store(truth, results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    perfect = [box | {"score": 1.0} for box in truth["annotations"]]
    datasets = {"default": truth, "copy": truth, "other": truth | {"annotations": truth["annotations"][1:]}}
    for name, labels in datasets.items():
        (folder / "labels.json").write_text(json.dumps(labels))
        build(labels=folder / "labels.json", dataset=name, store=folder / "store")
    runs = {"noisy": results, "perfect": perfect, ODD_NAME: [], "copy": results, "other": results}
    for name, boxes in runs.items():
        (folder / "results.json").write_text(json.dumps(boxes))
        dataset = name if name in datasets else "default"
        import_predictions(folder / "results.json", run=name, dataset=dataset, store=folder / "store")
    return folder / "store"


def coco_eval(truth, results, drawn=None):
    """pycocotools at IoU 0.5 on the `drawn` image ids, where an id that is drawn twice is two photos."""
    drawn = [image["id"] for image in truth["images"]] if drawn is None else drawn

    def repeated(rows):
        return [row | {"image_id": n} for n, id_ in enumerate(drawn, 1) for row in rows if row["image_id"] == id_]

    labels = COCO()
    labels.dataset = truth | {
        "images": [{"id": n + 1} for n in range(len(drawn))],
        "annotations": [box | {"id": n} for n, box in enumerate(repeated(truth["annotations"]), 1)],
    }
    labels.createIndex()
    evaluation = COCOeval(labels, labels.loadRes(repeated(results)), "bbox")
    evaluation.params.iouThrs, evaluation.params.areaRng = np.array([0.5]), [[0, 1e10]]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def mean_ap(evaluation):
    precision = evaluation.eval["precision"][0, :, :, 0, -1]
    return precision[precision >= 0].mean()


def test_point_estimates_equal_task_ap_and_selected_boxes_give_precision_and_recall(coco_tasks, rows):
    score(store=coco_tasks)
    comparison = compare(["zero-shot"], store=coco_tasks)
    figures = comparison.figures.drop_nulls("task").pivot("metric", index="task", values="value").sort("task")
    for metric in ("ap50", "ap50_selected"):
        assert figures[metric].to_list() == pytest.approx(comparison.task_ap[metric].to_list(), abs=1e-12)
    counts = "select count(*) filter (selected) from predictions group by task order by task"
    hits = figures["recall"] * comparison.task_ap["positives"]
    assert hits.sum() > 0
    for found, precision, (chosen,) in zip(hits, figures["precision"], rows(coco_tasks, counts), strict=True):
        assert (precision or 0) * chosen == pytest.approx(found)


def test_curves_and_recall_equal_those_of_pycocotools(store, truth, results):
    comparison, expected = compare(["noisy"], store=store, samples=1), coco_eval(truth, results).eval
    checked = 0
    for place, category in enumerate(truth["categories"]):
        curve = comparison.curves.filter(task=category["name"])
        recall = comparison.figures.filter(task=category["name"], metric="recall")["value"].item()
        if expected["recall"][0, place, 0, -1] < 0:
            assert curve.is_empty() and recall is None
            continue
        checked += 1
        assert curve["precision"].to_numpy() == pytest.approx(expected["precision"][0, :, place, 0, -1])
        assert recall == pytest.approx(expected["recall"][0, place, 0, -1])
    assert checked > 5


@pytest.mark.parametrize("seed", [0, 1])
def test_a_draw_measures_what_pycocotools_does_on_the_repeated_photos(store, truth, results, seed):
    ids = [image["id"] for image in sorted(truth["images"], key=lambda image: image["file_name"])]
    *_, weights = weightings(np.arange(len(ids)), 1, seed)
    expected = mean_ap(coco_eval(truth, results, np.repeat(ids, weights[:, 0].astype(int)).tolist()))
    value, low, high = compare(["noisy"], store=store, samples=1, seed=seed).mean("noisy")
    assert (low, high) == pytest.approx((expected, expected))
    assert value == pytest.approx(mean_ap(coco_eval(truth, results))) and value != pytest.approx(low)


def test_a_subset_of_photos_is_measured_alone(store, truth, results, rows):
    photos = rows(store, "from photos select photo_id, source_id::int where dataset = 'default' order by 2 limit 40")
    comparison = compare(["noisy", "copy"], store=store, photo_ids={photo_id for photo_id, _ in photos}, samples=1)
    assert comparison.photos == 40
    assert comparison.mean("copy")[0] == pytest.approx(mean_ap(coco_eval(truth, results, [id_ for _, id_ in photos])))


def test_differences_are_paired_across_datasets_and_seeded(store):
    comparison = compare(["noisy", "copy", "perfect"], store=store)
    value, low, high = comparison.mean("noisy")
    assert low < value < high
    assert comparison.difference("copy") == (0, 0, 0)
    assert comparison.difference("perfect") == pytest.approx((1 - value, 1 - high, 1 - low))
    assert compare(["noisy"], store=store).figures.equals(comparison.figures.filter(pl.col("run") == "noisy"))


def test_more_frames_of_the_same_scenes_do_not_narrow_an_interval(tmp_path, rows):
    random, store = np.random.default_rng(0), tmp_path / "store"
    frames, box = [], dict(zip("xywh", LEFT, strict=True))
    for scene in range(12):
        pixels = np.kron(random.integers(200, size=(8, 12, 1)), np.ones((10, 10, 3)))
        for frame in range(6):
            # Frames 4 and 5 are copies of the first two.
            Image.fromarray((pixels + frame % 4).astype(np.uint8)).save(tmp_path / f"{scene:02}-{frame}.png")
            frames.append({"file": f"{scene:02}-{frame}.png", "task": "cup", **box})
    labels = pl.DataFrame(frames)
    labels.write_csv(tmp_path / "labels.csv")
    build(tmp_path, labels=tmp_path / "labels.csv", store=store, **squares())
    scene = pl.col("file").str.head(2).cast(int)
    found = labels.with_columns(score=1 - scene / 20, x=pl.when(scene % 3 == 1).then(RIGHT[0]).otherwise("x"))
    import_predictions(found, run="run", store=store)
    firsts = [photo_id for (photo_id,) in rows(store, "select photo_id from photos where file_name like '%-0.png'")]
    value, low, high = compare(["run"], store=store, photo_ids=firsts).mean("run")
    assert low < value - 0.2
    assert compare(["run"], store=store).mean("run") == pytest.approx((value, low, high))


def test_runs_that_cannot_be_paired_are_refused(store):
    with pytest.raises(AffordexError, match="cannot be paired"):
        compare(["noisy", "other"], store=store)
    with pytest.raises(UsageError, match="each run once"):
        compare(["noisy", "noisy"], store=store)
    with pytest.raises(AffordexError, match="None of the given"):
        compare(["noisy"], store=store, photo_ids=[])


def test_only_shared_tasks_are_compared_and_a_stale_run_is_refused(coco_tasks, rows, tmp_path):
    for run, tasks in {"both": [], "wine": ["serve wine"], "sit": ["sit comfortably"]}.items():
        score(store=coco_tasks, run=run, tasks=tasks)
    comparison = compare(["both", "wine"], store=coco_tasks, samples=10)
    assert comparison.tasks_left_out == ("sit comfortably",)
    assert comparison.difference("wine") == (0, 0, 0)
    with pytest.raises(AffordexError, match="no task in common"):
        compare(["wine", "sit"], store=coco_tasks)
    [(name,)] = rows(coco_tasks, "select min(file_name) from photos")
    (tmp_path / "more.csv").write_text(f"file,task,x,y,w,h\n{name},dig a hole,1,1,9,9\n")
    build(labels=tmp_path / "more.csv", store=coco_tasks)
    with pytest.raises(AffordexError, match="'both' is stale"):
        compare(["wine", "both"], store=coco_tasks)


def test_a_plot_shows_names_as_text_even_for_a_run_without_boxes(store, tmp_path):
    save_plot(compare(["noisy", ODD_NAME], store=store, samples=10), tmp_path / "plot.svg")
    assert {ODD_NAME, "noisy", "person", "mean"} <= set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_the_command_prints_and_draws_the_comparison(store, affordex, tmp_path):
    shown = affordex("evaluate", "noisy", "perfect", "--store", store, "--plot", "new/plot.png").stdout
    mean = [line for line in shown.partition("perfect minus noisy")[2].splitlines() if line.startswith("mean")]
    assert "perfect" in mean[0].split()
    assert Image.open(tmp_path / "new/plot.png").width > 1000
    assert not affordex("evaluate", "noisy", "--store", store, "--plot", "plot.txt", status=2).stdout

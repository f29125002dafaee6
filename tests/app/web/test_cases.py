"""The photos behind a figure, against the AP that `evaluate` measures."""

import shutil

import numpy as np
import polars as pl
import pytest
from affordex.app.web.report import save_report
from affordex.models.scorer import Scores
from affordex.pipelines.build import build
from affordex.pipelines.compare import compare
from affordex.pipelines.evaluate import import_predictions
from affordex.pipelines.score import score
from affordex.pipelines.scorers import NamedScorer

from ...browsing import LEFT, RIGHT, paint, squares


@pytest.fixture
def store(shelf):
    return shelf


@pytest.fixture
def cases(api):
    return lambda *runs, **selection: api.get("/api/cases", params={"run": runs, "limit": 999, **selection}).json()[
        "cases"
    ]


@pytest.fixture
def ap(store, rows):
    return lambda run, task="cup": rows(store, f"select ap50 from task_ap where run = '{run}' and task = '{task}'")[0][
        0
    ]


def cost(case, run=0):
    return sum(case["attempts"][run]["costs"].values())


def test_the_costs_of_a_tasks_photos_are_the_ap_that_it_lacks(api, cases, ap):
    costs = [cost(case) for case in cases("weak", task="cup")]
    assert sum(costs) == pytest.approx(1 - ap("weak"))
    assert costs == pytest.approx(sorted(costs, reverse=True))
    kinds = api.get("/api/review?run=weak").json()["kinds"]
    assert sum(row["cost"] for row in kinds if row["task"] == "hammer") == pytest.approx(1 - ap("weak", "hammer"))


def test_putting_the_first_photos_right_gains_more_ap_than_the_next(cases, ap, import_boxes, store):
    listed, gains = cases("fair", task="cup"), []
    boxes = [
        (int(case["file_name"][-7:-4]), 1, [box[side] for side in "xywh"], box["score"])
        for case in listed
        for box in case["attempts"][0]["predictions"]
    ]
    for start in (0, 30, 60):
        mended = {int(case["file_name"][-7:-4]) for case in listed[start : start + 10]}
        import_boxes(
            [box for box in boxes if box[0] not in mended] + [(n, 1, LEFT, 1) for n in mended], "mended", store
        )
        gains.append(ap("mended") - ap("fair"))
    assert gains == sorted(gains, reverse=True)
    assert gains[0] == pytest.approx(sum(map(cost, listed[:10])), rel=0.3)


@pytest.mark.parametrize("runs", [("weak", "good"), ("good", "fair")])
def test_the_photos_of_a_difference_add_up_to_it_and_those_in_its_direction_lead(cases, ap, runs):
    difference = ap(runs[1]) - ap(runs[0])
    shares = [(cost(case, 0) - cost(case, 1)) / difference for case in cases(*runs, task="cup")]
    assert sum(shares) == pytest.approx(1)
    assert shares == pytest.approx(sorted(shares, reverse=True))
    assert shares[0] > 0 > shares[-1]


def test_runs_that_differ_only_in_their_order_have_photos_behind_the_difference(cases, import_boxes, store):
    for run, wrong in (("low", 0.1), ("high", 0.9)):
        import_boxes([(0, 1, LEFT, 0.5), (1, 1, [50, 2, 15, 15], wrong)], run, store)
    first = cases("low", "high", task="cup")[0]
    assert first["file_name"].endswith("001.png")
    assert cost(first, 1) > cost(first, 0)


def test_a_box_on_another_tasks_label_is_a_confusion_with_that_task(cases):
    wrong = {
        (tuple(box[side] for side in "xywh"), box["kind"], *box["other_tasks"])
        for case in cases("weak", task="cup")
        for box in case["attempts"][0]["predictions"]
    }
    assert wrong == {(tuple(LEFT), "hit"), (tuple(RIGHT), "confusion", "hammer"), ((50, 2, 15, 15), "background")}


def test_a_hit_that_was_not_selected_has_the_true_reason(cases, store):
    class Picky:
        """Of each photo's left and right box. The photos after these four have nothing."""

        def score(self, candidates, entry):
            scores, selected = np.zeros((2, len(candidates)))
            scores[:8], selected[:8] = [0.27, 0, 0.1, 0, 0.51, 0.9, 0.6, 0], [1, 0, 0, 0, 0, 1, 0, 0]
            return Scores(scores, selected > 0, str)

    score(store=store, model=NamedScorer("picky", "picky-1", Picky()), tasks=["cup"])
    hits = [box for case in cases("picky", kind="not selected") for box in case["attempts"][0]["predictions"]]
    reasons = {
        round(box["score"], 2): box["passed_over_for"] for box in hits if box["score"] and box["outcome"] == "hit"
    }
    assert reasons == {0.1: "score", 0.51: "another box in its photo", 0.6: "not its score"}


def test_a_report_names_no_folder_and_counts_the_photos_that_it_cannot_read(store, built_shelf, tmp_path):
    comparison, out = compare(["weak", "good"], store=store, samples=10), tmp_path / "report.html"
    assert save_report(comparison, out, store) == "It holds small copies of 99 photos."
    assert "098.png" in out.read_text() and built_shelf.photos.name not in out.read_text()
    shutil.rmtree(store / "derived")
    moved = built_shelf.photos.rename(tmp_path / "moved")
    try:
        assert save_report(comparison, out, store).startswith("It holds no photo. Warning: 99 photos could not be read")
    finally:
        moved.rename(built_shelf.photos)


def test_a_photo_is_shown_under_its_files_name_and_not_as_its_labels_spell_it(serve, tmp_path):
    photos, store = paint(tmp_path / "photos/shed", [1, 2]).parent, tmp_path / "store"
    rows = ["https://host/upload/001.PNG,1,cup,8,8,40,40", "shed/002.png,2,cup,8,8,40,40"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,image_id,task,x,y,w,h", *rows]))
    build(photos, store=store, labels=tmp_path / "labels.csv", **squares())
    import_predictions(
        pl.DataFrame({"file": ["shed/002.png"], "task": ["cup"], "score": [0.5], **dict.fromkeys("xywh", (9,))}),
        run="run",
        store=store,
    )
    api = serve(store)
    listed = api.get("/api/photos", params={"dataset": "default"}).json()["photos"]
    cases = [case["photo"] for case in api.get("/api/cases", params={"run": "run"}).json()["cases"]]
    for shown in (listed, cases):
        assert {photo["file_name"] for photo in shown} == {"001.png", "shed/002.png"}

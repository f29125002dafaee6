import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from affordex import models
from affordex.domain.errors import AffordexError
from affordex.domain.times import now
from affordex.features.runtime.runners import text_runner
from affordex.pipelines.build import build
from affordex.pipelines.enroll import enroll
from affordex.pipelines.score import score
from affordex.pipelines.sql import sql
from affordex.pipelines.tasks import set_task
from PIL import Image

CUP, CAT = [172, 18, 240, 290], [0, 0, 451, 300]


def mean_ap(summary):
    return summary.task_ap["ap50"].mean()


def test_zero_shot_beats_clip_on_real_photos(coco_tasks):
    zero_shot, clip = (score(store=coco_tasks, model=model) for model in ("zero-shot", "clip"))
    assert mean_ap(zero_shot) > 0.4
    assert mean_ap(zero_shot) > 2 * mean_ap(clip)


def test_a_large_run_scores_with_no_text_network_in_memory(coco_tasks, monkeypatch):
    monkeypatch.setattr("affordex.pipelines.score.LARGE_RUN", 1)
    set_task("grind grain", objects=["saddle quern"], store=coco_tasks)
    assert score(store=coco_tasks, tasks=["grind grain", "the red cup"]).scored > 0
    assert text_runner.cache_info().currsize == 0


def test_true_boxes_are_the_labelled_ones_and_otherwise_none_is_a_candidate(coco_tasks, rows):
    score(store=coco_tasks)
    score(store=coco_tasks, boxes="true")
    sources = "select distinct run, source from predictions left join boxes using (photo_id, box_id) order by run"
    assert rows(coco_tasks, sources) == [("zero-shot", "detected"), ("zero-shot-true", "true")]
    assert rows(coco_tasks, "select count(*) > 0 from matches where outcome = 'wrong object'") == [(True,)]


def test_a_wording_asks_only_its_tasks_and_in_its_words_alone(coco_tasks, tmp_path, rows):
    (tmp_path / "other.csv").write_text("task,text\nServe wine,sit comfortably\n")
    plain, reworded = score(store=coco_tasks), score(store=coco_tasks, wording=tmp_path / "other.csv")
    assert reworded.task_ap["task"].to_list() == ["serve wine"]
    assert mean_ap(reworded) < 0.1 < plain.task_ap.filter(task="serve wine")["ap50"].item()


def test_scores_on_detected_boxes_do_not_depend_on_labels(samples, coco_file, tmp_path, rows):
    labels = coco_file(samples, {"coffee.png": [("cup", CUP)], "chelsea.png": [("cat", CAT)], "astronaut.png": []})
    build(samples, store=tmp_path / "with", labels=labels, max_boxes=5)
    build(samples, store=tmp_path / "without", max_boxes=5)
    for name in ("with", "without"):
        score(store=tmp_path / name, tasks=["cup", "drink coffee"])
    query = "select task, path, box_id, score, selected from predictions order by all"
    assert len(rows(tmp_path / "with", query)) == 30
    assert rows(tmp_path / "with", query) == rows(tmp_path / "without", query)


def test_only_new_photos_and_tasks_are_scored(samples, store, quick_build, tmp_path, rows):
    shutil.move(samples / "chelsea.png", tmp_path)
    quick_build(samples, tasks=["cup"], max_boxes=3)
    assert score(store=store).scored == 2
    files = sorted(store.rglob("*"))
    assert score(store=store).scored == 0
    assert sorted(store.rglob("*")) == files
    shutil.move(tmp_path / "chelsea.png", samples)
    quick_build(samples)
    assert score(store=store).scored == 1
    assert score(store=store, tasks=['it\'s a "cat"; --']).scored == 3
    assert rows(store, "select count(*), count(distinct (task, photo_id, box_id)) from predictions") == [(18, 18)]


def test_other_settings_under_a_taken_name_need_replace(samples, store, quick_build, rows):
    quick_build(samples, tasks=["cup"], max_boxes=3)
    score(store=store, run="mine")
    with pytest.raises(AffordexError, match="replace=True"):
        score(store=store, run="mine", keep_top=1)
    score(store=store, run="mine", keep_top=1, replace=True)
    assert rows(store, "select count(*) from predictions") == [(3,)]


def test_ap_follows_the_labels_and_a_run_that_no_longer_covers_them_is_stale(
    samples, store, quick_build, coco_file, rows
):
    state = "select round(ap50, 1), photos_missing, stale from task_ap"
    quick_build(samples, labels=coco_file(samples, {"coffee.png": [("cup", CUP)]}))
    score(store=store)
    assert rows(store, state) == [(1, 0, False)]
    quick_build(labels=coco_file(samples, {"gone.png": [("cup", CUP)]}))
    assert rows(store, state) == [(0.5, 1, False)]

    quick_build(samples, labels=coco_file(samples, {"chelsea.png": [("cup", CAT)]}))
    assert rows(store, state) == [(None, 1, True)]
    assert score(store=store).scored == 1
    assert rows(store, state)[0][2] is False

    Image.open(samples / "coffee.png").save(samples / "coffee.png", compress_level=1)
    quick_build(samples / "coffee.png")
    assert rows(store, state) == [(None, 1, True)]
    assert score(store=store).scored == 1


def test_the_class_of_a_plain_label_does_not_give_its_task_away(samples, store, quick_build, coco_file):
    swapped = coco_file(samples, {"coffee.png": [("cat", CUP)], "chelsea.png": [("cup", CAT)]})
    quick_build(samples, labels=swapped)
    assert mean_ap(score(store=store, boxes="true")) < 0.6


def test_a_judged_photo_without_a_box_is_scored_like_any_other(samples, store, quick_build, coco_file, rows):
    Image.new("RGB", (64, 64), "grey").save(samples / "blank.png")
    labels = coco_file(samples, {"coffee.png": [("cup", CUP)], "blank.png": []})
    quick_build(samples, labels=labels, detector="detr", min_confidence=0.9)
    assert rows(store, "select count(distinct photo_id) from boxes where source = 'detected'") == [(1,)]
    summary = score(store=store)
    assert (summary.scored, summary.unbuilt, mean_ap(summary)) == (2, 0, 1)


def test_the_default_run_follows_its_model_and_leaves_the_old_one_in_history(samples, store, quick_build, rows):
    quick_build(samples, tasks=["cup"], max_boxes=3)
    enroll([samples / "coffee.png"], "zx-81", boxes=[CUP], store=store)
    score(store=store, tasks=["cat"])
    score(store=store, run="kept")
    time, before = now(), rows(store, "select run_key from runs where run <> 'kept'")
    enroll([samples / "chelsea.png"], "zx-82", boxes=[CAT], store=store)
    assert score(store=store).scored == 6
    assert before != rows(store, "select run_key from runs where run <> 'kept'")
    assert before == sql("select run_key from runs where run <> 'kept'", store, as_of=time).rows()
    with pytest.raises(AffordexError, match="replace=True"):
        score(store=store, run="kept")


def test_a_change_to_a_scorers_code_is_scored_again(samples, store, quick_build, tmp_path):
    quick_build(samples, tasks=["cup"], max_boxes=3)
    score(store=store)
    shutil.copytree(Path(models.__file__).parent, copy := tmp_path / "edited/affordex/models")
    for part in Path(models.__file__).parents[1].iterdir():
        if part.name != "models":
            (copy.parent / part.name).symlink_to(part)
    with (copy / "clip.py").open("a") as file:
        file.write("CHANGED = True\n")
    code = f"from affordex.pipelines.score import score; print(score(store={str(store)!r}).scored)"
    edited = os.environ | {"PYTHONPATH": str(tmp_path / "edited")}
    assert subprocess.check_output([sys.executable, "-c", code], env=edited, cwd=tmp_path, text=True) == "3\n"

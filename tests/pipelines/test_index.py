import shutil
from dataclasses import replace

import numpy as np
import pytest
from affordex import enroll, find, forget, score, similar, train
from affordex.pipelines import find as job
from affordex.pipelines.retrieval import index, shortlist
from affordex.pipelines.retrieval.vectors import widened
from affordex.store.marks import Mark, keep_mark
from affordex.store.tables import Store
from PIL import Image


def scored_best(store, task, rows, top):
    run = score(store=store, model="zero-shot", tasks=[task], run=task).run
    return rows(
        store, f"select path, box_id from predictions where run = '{run}' and selected order by score desc limit {top}"
    )


def found(store, task, top):
    return [(match.path, match.box_id) for match in find(task, store=store, top=top).matches]


@pytest.fixture(autouse=True)
def small_stores_count_as_large(monkeypatch):
    monkeypatch.setattr(index, "SAVED_FROM_BOXES", 1)
    monkeypatch.setattr(index, "CHUNK_BOXES", 70)
    for name, value in (("BOXES_A_MATCH", 8), ("SPARE_BOXES", 0), ("SPARE_PHOTOS", 3)):
        monkeypatch.setattr(shortlist, name, value)


@pytest.fixture
def same_as_exhaustive(coco_tasks, monkeypatch):
    """Searches with the index, and checks the matches against those of a search that reads every photo's tables."""

    def search(task, **options):
        with monkeypatch.context() as patch:
            patch.setattr(job, "stored_chunks", None)
            ours = find(task, store=coco_tasks, top=3, **options).matches
        with monkeypatch.context() as patch:
            patch.setattr(job, "leads_of", lambda *_: None)
            best = find(task, store=coco_tasks, top=3, **options).matches
        assert ours and [replace(match, score=pytest.approx(match.score, abs=1e-5)) for match in best] == ours
        return ours

    return search


@pytest.mark.parametrize("task", ["sit down", "drink some water", "person"])
def test_a_search_gives_the_best_of_an_exhaustive_scoring(task, coco_tasks, rows):
    best = scored_best(coco_tasks, task, rows, 5)
    assert len(best) == 5
    assert found(coco_tasks, task, 5) == best


@pytest.mark.parametrize("task", ["tabouret", "the white cup", "the largest chair", "the cup on the table"])
def test_the_index_serves_conditions_and_names_outside_the_bank(task, same_as_exhaustive):
    same_as_exhaustive(task, near_misses=True)


@pytest.mark.parametrize("task", ["dig a hole", "smear butter", "something to dig with on the left"])
def test_the_index_serves_stand_ins(task, same_as_exhaustive):
    assert any(match.stand_in for match in same_as_exhaustive(task, min_score=0.05))


def test_the_index_serves_a_trained_model(coco_tasks, same_as_exhaustive):
    train("context", name="mine", store=coco_tasks)
    assert "preferred here" in same_as_exhaustive("serve wine", model="mine")[0].reason


def test_the_index_serves_taskclip_for_trained_and_new_tasks(coco_tasks, same_as_exhaustive):
    train("taskclip", name="mine", store=coco_tasks, settings={"epochs": 1})
    for task in ("serve wine", "sit comfortably", "cut a wire"):
        same_as_exhaustive(task, model="mine", min_score=0)


def enroll_the_best(store, task, tool):
    [best] = find(task, store=store, top=1).matches
    enroll([best.path], tool, boxes=[(best.x, best.y, best.w, best.h)], store=store)
    return best


def test_a_model_looks_at_each_photo_once_until_it_changes(coco_tasks, same_as_exhaustive, monkeypatch):
    cup = enroll_the_best(coco_tasks, "wine glass", "ZX-41")
    few = find("ZX-41", store=coco_tasks, top=1, where=f"photo_id = '{cup.photo_id}'")
    assert few.matches[0].box_id == cup.box_id and not list(coco_tasks.rglob("columns.npy"))
    same_as_exhaustive("ZX-41")
    chair = enroll_the_best(coco_tasks, "chair", "ZX-42")
    assert (best := same_as_exhaustive("ZX-42")[0]).photo_id == chair.photo_id
    assert len(list(coco_tasks.rglob("columns.npy"))) == 1

    people = find("person", store=coco_tasks, top=9).matches
    gone = next(match for match in people if match.photo_id not in (cup.photo_id, chair.photo_id))
    forget("photo", gone.photo_id, store=coco_tasks)
    monkeypatch.setattr(index.Gathered, "of", None)
    assert find("ZX-42", store=coco_tasks, top=1).matches == [best]


def test_every_finite_half_is_widened_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert np.array_equal(widened(halves), halves.astype(np.float32))


def test_the_index_serves_enrolled_tools(coco_tasks, same_as_exhaustive):
    cup = enroll_the_best(coco_tasks, "wine glass", "ZX-41")
    assert same_as_exhaustive("ZX-41")[0].photo_id == cup.photo_id
    assert same_as_exhaustive("person")[0].object == "person"


def test_the_index_serves_marks_on_boxes_that_the_request_alone_would_not_find(coco_tasks, same_as_exhaustive, rows):
    images = dict(rows(coco_tasks, "select photo_id, image_id from photos"))
    right, wrong = (find(task, store=coco_tasks, top=1).matches[0] for task in ("person", "sit down"))
    for match, verdict in ((right, "right"), (wrong, "wrong")):
        box = (match.photo_id, images[match.photo_id], match.box_id, match.x, match.y, match.w, match.h)
        keep_mark(Store.open(coco_tasks), Mark("default", "sit down", *box, verdict))
    listed = [match.box_id for match in same_as_exhaustive("sit down")]
    assert listed[0] == right.box_id and wrong.box_id not in listed


def test_the_index_follows_new_and_edited_photos_and_may_be_deleted(samples, store, quick_build, affordex, monkeypatch):
    monkeypatch.setattr(index, "MOST_SMALL_SEGMENTS", 1)
    quick_build(samples, max_boxes=10)
    assert found(store, "cup", 1)[0][0].endswith("coffee.png")

    Image.open(samples / "coffee.png").save(samples / "again.jpg")
    Image.open(samples / "chelsea.png").convert("L").save(samples / "coffee.png")
    quick_build(samples)
    assert {path.rpartition("/")[2] for path, _ in found(store, "cup", 10)} == {"again.jpg"}
    assert find("cup", store=store).photos == 4
    assert len(list(store.rglob("*.segment"))) == 1

    kept = affordex("find", "cup", "--store", store).stdout
    shutil.rmtree(store / "derived")
    assert affordex("find", "cup", "--store", store).stdout == kept


def test_a_forgotten_photo_leaves_the_index_and_the_others_stay_in_it(coco_tasks, monkeypatch):
    gone, *others = find("person", store=coco_tasks, top=30).matches
    example = next(match for match in others if match.photo_id != gone.photo_id)
    alike = similar(example.photo_id, example.box_id, store=coco_tasks, top=30).matches
    forget("photo", gone.photo_id, store=coco_tasks)

    [segment] = coco_tasks.rglob("*.segment")
    assert gone.photo_id not in index.Segment.load(segment).photos["photo_id"]
    [vectors] = (kept := index.Segment.load(segment)).copies.values()
    assert len(vectors.vectors) == len(kept.box_ids) + len(kept.photos)
    monkeypatch.setattr(index, "_recognised", None)
    monkeypatch.setattr(index.Vectors, "read", None)
    alike = [match.box_id for match in alike if match.photo_id != gone.photo_id]
    after = similar(example.photo_id, example.box_id, store=coco_tasks, top=len(alike)).matches
    assert [match.box_id for match in after] == alike
    others = [match for match in others if match.photo_id != gone.photo_id]
    assert find("person", store=coco_tasks, top=len(others)).matches == others

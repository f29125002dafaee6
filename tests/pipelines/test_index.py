import shutil

import pytest
from affordex import find, forget, score, similar
from affordex.pipelines.retrieval import index
from PIL import Image


def scored_best(store, task, rows, top):
    run = score(store=store, model="zero-shot", tasks=[task], run=task).run
    return rows(
        store, f"select path, box_id from predictions where run = '{run}' and selected order by score desc limit {top}"
    )


def found(store, task, top):
    return [(match.path, match.box_id) for match in find(task, store=store, top=top).matches]


@pytest.fixture(autouse=True)
def saved_when_small(monkeypatch):
    monkeypatch.setattr(index, "SAVED_FROM_BOXES", 1)


@pytest.mark.parametrize("task", ["sit down", "drink some water", "person"])
def test_a_search_gives_the_best_of_an_exhaustive_scoring(task, coco_tasks, rows):
    best = scored_best(coco_tasks, task, rows, 5)
    assert len(best) == 5
    assert found(coco_tasks, task, 5) == best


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
    similar(gone.photo_id, gone.box_id, store=coco_tasks)
    forget("photo", gone.photo_id, store=coco_tasks)

    [segment] = coco_tasks.rglob("*.segment")
    assert gone.photo_id not in index.Segment.load(segment).photos["photo_id"]
    assert not list(segment.rglob("vectors.npy"))
    monkeypatch.setattr(index, "_recognised", None)
    others = [match for match in others if match.photo_id != gone.photo_id]
    assert find("person", store=coco_tasks, top=len(others)).matches == others

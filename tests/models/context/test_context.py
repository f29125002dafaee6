from dataclasses import replace

import numpy as np
import pytest
from affordex.models import overlaps
from affordex.models.candidates import Candidates
from affordex.models.zero_shot import ZeroShot


def photo(*objects):
    names = tuple(sorted({name for name, _ in objects}))
    boxes = np.float32([(100 * place, 100, side, side) for place, (_, side) in enumerate(objects)])
    classes = np.array([names.index(name) for name, _ in objects])
    ones = np.ones(len(objects), np.float32)
    return Candidates(np.array([len(objects)]), np.float32([(700, 400)]), boxes, classes, names, ones, False)


def test_it_finds_the_rule_behind_the_labels(world, from_labels):
    new = world.photos(300, 2)
    for entry, preferred in zip(new.entries, new.preferred, strict=True):
        assert (from_labels.score(new.true, entry).selected == preferred).mean() > 0.97


def test_a_mug_is_the_answer_only_where_no_glass_is(world, from_labels):
    alone = from_labels.score(photo(("mug", 60), ("book", 60)), world.drink)
    beside = from_labels.score(photo(("mug", 60), ("wine glass", 60)), world.drink)
    assert alone.selected.tolist() == [True, False]
    assert beside.selected.tolist() == [False, True]
    assert beside.reason(0).startswith("mug") and "the wine glass suits better" in beside.reason(0)


def test_scores_are_the_rates_at_which_boxes_are_preferred(world):
    labels = world.photos(1500, 0)
    bothered = np.random.default_rng(0).random(1500) < 0.6
    model = world.model(replace(labels, preferred=labels.preferred & bothered[labels.true.photo]))
    new = world.photos(300, 2)
    scores = model.score(new.true, world.sit).score
    assert scores[new.preferred[1]].mean() == pytest.approx(0.6, abs=0.06)
    assert scores[~new.preferred[1]].max() < 0.01


def test_photos_teach_it_the_errors_of_the_detector(world, from_labels, from_photos):
    new = world.photos(200, 2, detector=True)
    before, after = (
        model.score(new.detected, world.drink).score.reshape(-1, 3) for model in (from_labels, from_photos)
    )
    before, after = before[new.preferred[0]], after[new.preferred[0]]
    assert after.max(1).mean() > 0.75
    assert after[:, 2].mean() < 0.02 < before[:, 2].mean()
    assert after[:, :2].min(1).mean() < 0.05
    chairs = from_photos.score(new.detected, world.sit).score.reshape(-1, 3).sum(1)
    assert chairs[new.preferred[1]].mean() == pytest.approx(0.5, abs=0.1)


def test_labels_alone_still_put_a_repeated_box_down(world, from_labels):
    new = world.photos(200, 2, detector=True)
    scores = from_labels.score(new.detected, world.drink).score.reshape(-1, 3)[new.preferred[0]]
    assert (scores[:, 1] < scores[:, 0] / 5).all()


@pytest.mark.parametrize("source", ["true", "detected"])
def test_a_photo_scores_the_same_alone_in_any_order_and_in_blocks(world, from_photos, source, monkeypatch):
    boxes = getattr(world.photos(40, 2, detector=True), source)
    together = from_photos.score(boxes, world.drink).score
    for number in np.flatnonzero(boxes.counts)[:8]:
        one, rows = boxes.take(np.array([number])), boxes.rows_of(np.array([number]))
        turned = replace(one, boxes=one.boxes[::-1], classes=one.classes[::-1], confidence=one.confidence[::-1])
        assert from_photos.score(turned, world.drink).score[::-1] == pytest.approx(together[rows], abs=1e-4)
    monkeypatch.setattr(overlaps, "PAIRS_AT_ONCE", 5)
    assert from_photos.score(replace(boxes), world.drink).score == pytest.approx(together, abs=1e-4)


def test_the_same_seed_gives_the_same_model(world, from_labels):
    new = world.photos(50, 2).true
    scores = [world.model(world.photos(800, 0), seed=seed).score(new, world.drink).score for seed in (0, 1)]
    assert np.array_equal(scores[0], from_labels.score(new, world.drink).score)
    assert not np.array_equal(*scores)


@pytest.mark.parametrize("words", ["take a comfy seat", "i need something to sit comfortably", "be seated at ease"])
def test_a_trained_task_in_other_words_gets_the_same_scores(world, from_labels, words):
    new = world.photos(50, 2).true
    reworded = from_labels.score(new, world.entry(words))
    assert np.array_equal(reworded.score, from_labels.score(new, world.sit).score)
    assert reworded.reason(0).startswith("as for 'sit comfortably'")


@pytest.mark.parametrize("words", ["read a story", "charge my phone", "book", "zzqx"])
def test_another_task_is_left_to_the_bank(world, from_labels, words):
    new, entry = world.photos(50, 2).true, world.entry(words)
    assert np.array_equal(from_labels.score(new, entry).score, ZeroShot([]).score(new, entry).score)


def test_the_users_own_words_for_a_task_are_known(world):
    labels, slang = world.photos(200, 0), world.entry("park it")
    model = world.model(replace(labels, wordings=((), (slang,))))
    assert np.array_equal(model.score(labels.true, slang).selected, labels.preferred[1])


def test_a_class_that_training_never_saw_is_judged_by_the_bank(world, from_labels):
    scores = from_labels.score(photo(("armchair", 80), ("toaster", 80)), world.sit)
    assert scores.selected.tolist() == [True, False]


def test_one_photo_of_unknown_size_is_enough_to_train(world):
    labels = world.photos(30, 0)
    labels = labels.take(labels.true.photo[labels.preferred[1]][:1])
    labels = replace(labels, true=replace(labels.true, sizes=np.full((1, 2), np.nan, np.float32)))
    scores = world.model(labels).score(labels.true, world.sit).score
    assert scores[labels.preferred[1]].min() > scores[~labels.preferred[1]].max(initial=0)

from dataclasses import replace

import numpy as np
import pytest
from affordex.domain.errors import AffordexError
from affordex.domain.tasks import TaskEntry
from affordex.models.taskclip import PRESETS

PAPER = PRESETS["paper"] | {"layers": 2, "epochs": 2, "learning_rate": 3e-3}


@pytest.fixture(scope="module", params=[{}, PAPER], ids=["default", "paper"])
def scorer(request, fit, world):
    return fit(world(60, 0), batch=8, **request.param)[1]


def test_a_photo_scores_the_same_alone_as_among_others(scorer, world):
    examples = world(80, 1)
    boxes, entry = examples.detected, examples.entries[0]
    together = scorer.score(boxes, entry).score
    alone = [scorer.score(boxes.take(np.array([photo])), entry).score for photo in np.flatnonzero(boxes.counts)]
    assert together.std() > 1e-3
    np.testing.assert_allclose(np.concatenate(alone), together, rtol=1e-4)


def test_scores_follow_their_boxes_in_any_order(scorer, world):
    examples = world(30, 1)
    boxes, entry = examples.detected, examples.entries[1]
    order = np.lexsort((np.random.default_rng(0).random(len(boxes)), boxes.photo))
    moved = {name: getattr(boxes, name)[order] for name in ("boxes", "classes", "confidence")}
    shuffled = replace(boxes, **moved, embeddings={"random": boxes.embeddings["random"][order]})
    np.testing.assert_allclose(scorer.score(shuffled, entry).score, scorer.score(boxes, entry).score[order], rtol=1e-4)


def test_the_order_of_a_tasks_attributes_does_not_count(scorer, world):
    examples = world(10, 1)
    entry = examples.entries[0]
    scores = [scorer.score(examples.true, replace(entry, attributes=entry.attributes[::step])) for step in (1, -1)]
    np.testing.assert_array_equal(scores[0].score, scores[1].score)


def test_the_whole_photo_counts(scorer, world):
    examples = world(10, 1)
    elsewhere = replace(examples.true, whole_photos=examples.detected.whole_photos)
    here, there = (scorer.score(boxes, examples.entries[0]).score for boxes in (examples.true, elsewhere))
    assert (here != there).all()


@pytest.mark.parametrize("attributes", [0, 1, 35])
def test_a_new_task_may_have_any_number_of_attributes(scorer, world, attributes):
    entry = TaskEntry("hum a tune", (), (), tuple(f"look {number}" for number in range(attributes)), "user")
    scores = scorer.score(world(10, 1).detected, entry)
    assert ((scores.score > 0) & (scores.score < 1)).all()
    assert "threshold" in scores.reason(0)


def test_labels_without_photos_are_refused(scorer, world):
    examples = world(10, 1)
    with pytest.raises(AffordexError, match="needs photos"):
        scorer.score(replace(examples.true, embeddings={}, whole_photos={}), examples.entries[0])


def test_each_task_has_its_threshold_and_a_new_task_their_mean(fit, world):
    examples = world(60, 0)
    weights, scorer = fit(examples, thresholds="per-task")
    wine, sit = (weights.notes["thresholds"][entry.task] for entry in examples.entries)
    new = replace(examples.entries[0], task="pour a drink")
    assert wine != sit
    for entry, threshold in zip([*examples.entries, new], [wine, sit, (wine + sit) / 2], strict=True):
        scores = scorer.score(examples.detected, entry)
        assert 0 < scores.selected.sum() < len(scores.selected)
        np.testing.assert_array_equal(scores.selected, scores.score >= threshold)


def test_grouping_selects_more_and_changes_no_score(fit, world):
    examples = world(60, 0)
    plain, grouped = (fit(examples, grouping=on)[1].score(examples.detected, examples.entries[0]) for on in (0, 1))
    np.testing.assert_array_equal(plain.score, grouped.score)
    np.testing.assert_array_equal(plain.selected, plain.score >= 0.15)
    added = np.flatnonzero(grouped.selected != plain.selected)
    assert grouped.selected[added].all()
    assert grouped.reason(added[0]).startswith("grouped with a selected")

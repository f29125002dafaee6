import numpy as np
from affordex.domain.tasks import TaskEntry
from affordex.models.candidates import Candidates
from affordex.models.zero_shot import ZeroShot

SERVE = TaskEntry("serve wine", ("wine glass", "mug"), (1.0, 0.3), (), "user")


def photos(*classes, boxes=None):
    flat = [name for photo in classes for name in photo]
    names = tuple(sorted(set(flat)))
    apart = [[100 * place, 0, 50, 50] for place in range(len(flat))]
    return Candidates(
        np.array([len(photo) for photo in classes]),
        np.full((len(classes), 2), 1000.0),
        np.float32(boxes or apart),
        np.array([names.index(name) for name in flat]),
        names,
        np.ones(len(flat), np.float32),
    )


def test_a_stand_in_is_selected_only_where_nothing_better_is():
    scores = ZeroShot([]).score(photos(["mug", "wine glass"], [], ["mug", "dog"], ["dog"]), SERVE)
    assert scores.selected.tolist() == [False, True, True, False, False]
    assert scores.score[1] > scores.score[2] > scores.score[0] > scores.score[4]
    assert "wine glass" in scores.reason(1)


def test_an_unlisted_object_ranks_by_its_likeness_to_the_listed_ones():
    cup, bicycle = ZeroShot([]).score(photos(["cup"], ["bicycle"]), SERVE).score
    assert cup > bicycle


def test_one_object_is_selected_once():
    twice = photos(["mug", "mug"], boxes=[[0, 0, 50, 50], [2, 2, 50, 50]])
    assert ZeroShot([]).score(twice, SERVE).selected.tolist() == [True, False]


def test_an_unknown_task_selects_nothing():
    assert not ZeroShot([]).score(photos(["mug"]), TaskEntry("xqzzy", (), (), (), "bank")).selected.any()

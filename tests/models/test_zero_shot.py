from dataclasses import replace

import numpy as np
import pytest
from affordex.domain.tasks import TaskEntry
from affordex.features.language.requests import bank_entries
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


def test_an_object_that_the_users_entry_does_not_list_is_no_answer():
    assert not ZeroShot([]).score(photos(["cup"], ["bicycle"]), SERVE).selected.any()


def test_an_object_past_the_end_of_the_list_is_no_proper_thing():
    [dig] = bank_entries(["dig a hole"])
    assert "vase" not in dig.objects
    assert ZeroShot([]).score(photos(["vase", "spoon", "shovel"]), dig).stand_ins.tolist() == [True, True, False]


def test_one_object_is_selected_once():
    twice = photos(["mug", "mug"], boxes=[[0, 0, 50, 50], [2, 2, 50, 50]])
    assert ZeroShot([]).score(twice, SERVE).selected.tolist() == [True, False]


def test_an_unknown_task_selects_nothing():
    assert not ZeroShot([]).score(photos(["mug"]), TaskEntry("xqzzy", (), (), (), "bank")).selected.any()


def chosen(text, *boxes):
    """Which of one photo's labelled boxes, each a class and x, y, w, h, a request selects."""
    candidates = photos([name for name, *_ in boxes], boxes=[box for _, *box in boxes])
    scores = ZeroShot([]).score(replace(candidates, detected=False), bank_entries([text])[0])
    return [(int(place), scores.reason(place)) for place in np.flatnonzero(scores.selected)]


def test_a_name_gets_its_kinds_and_no_stand_in():
    assert chosen("dog", ("hot dog", 0, 0, 9, 9), ("cat", 20, 0, 9, 9), ("puppy", 40, 0, 9, 9)) == [
        (2, "labelled as puppy")
    ]


def test_an_excluded_object_is_no_answer_though_it_suits_best():
    table = ("wine glass", 0, 0, 90, 90), ("bottle", 200, 0, 90, 90)
    assert [place for place, _ in chosen("something to drink from, but not a glass", *table)] == [1]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("the cup on the left", 0, "on the left"),
        ("the cup on the right", 1, "on the right"),
        ("the largest cup", 1, "the largest"),
        ("the small cup", 0, "the smallest"),
        ("the cup next to the cat", 1, "next to the cat"),
        ("the cup on the table", 0, "on the table"),
    ],
)
def test_a_condition_picks_one_box_and_its_reason_says_so(text, place, words):
    scene = (
        ("cup", 100, 460, 50, 50),
        ("cup", 800, 100, 90, 90),
        ("cat", 600, 50, 180, 180),
        ("table", 20, 500, 400, 300),
    )
    assert chosen(text, *scene) == [(place, f"labelled as cup, {words}")]


def test_a_relation_to_an_object_that_is_not_there_gets_no_answer():
    assert chosen("the cup next to the cat", ("cup", 0, 0, 50, 50), ("dog", 60, 0, 50, 50)) == []


def test_a_relation_that_does_not_hold_gets_no_answer():
    scene = ("dog", 230, 300, 90, 70), ("horse", 200, 100, 250, 280)
    assert chosen("the dog left of the horse", *scene) == chosen("the dog above the horse", *scene) == []


def test_a_part_of_an_answer_is_no_second_answer():
    for x, selected in ((5, [True, False]), (205, [True, True])):
        mugs = photos(["mug", "mug"], boxes=[[0, 0, 100, 300], [x, 200, 90, 100]])
        mugs = replace(mugs, confidence=np.float32([0.99, 0.95]))
        assert ZeroShot([]).score(mugs, SERVE).selected.tolist() == selected

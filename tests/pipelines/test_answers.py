"""What a user gets with default settings."""

import json
import shutil

import numpy as np
import pytest
from affordex.domain.boxes import iou
from affordex.features.images.samples import sample_photos
from affordex.models.scorer import Scores
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from affordex.pipelines.live import Finder
from affordex.pipelines.page.gallery import Gallery
from affordex.pipelines.page.marks import mark
from affordex.pipelines.scorers import NamedScorer
from affordex.store.tables import Store
from skimage import data as pictures

CUP = np.float32([170, 18, 242, 290])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    for photo in sample_photos():
        shutil.copy(photo, folder)
    build(folder, store=folder.with_name("answers-store"))
    return folder.with_name("answers-store")


@pytest.mark.parametrize(
    ("text", "photo", "name"),
    [
        ("What meows?", "chelsea", "cat"),
        ("stir my tea", "coffee", "spoon"),
        ("cups", "coffee", "cup"),
        ("ride to work", "motorcycle", "motorcycle"),
    ],
)
def test_a_request_gets_its_object_by_name_with_a_high_score(built, text, photo, name):
    answer = find(text, store=built)
    best = answer.matches[0]
    assert (answer.outcome, best.stand_in) == ("found", False)
    assert photo in best.path and name in best.object and best.score > 0.4


def test_a_doubtful_proper_thing_comes_before_a_sure_stand_in_and_a_hopeless_one_after_it(built):
    class ThreeBoxes:
        def score(self, candidates, entry):
            score = np.pad([0.05, 0.8, 0.4], (0, len(candidates) - 3))
            return Scores(score, score > 0.3, str, stand_ins=score == 0.8)

    matches = find("sit down", store=built, model=NamedScorer("three", "three", ThreeBoxes()), min_score=0.01).matches
    assert [(match.score, match.stand_in) for match in matches] == [(0.4, False), (0.8, True), (0.05, False)]


def test_a_stand_in_says_so(built):
    best = find("dig a hole", store=built).matches[0]
    assert "spoon" in best.object and best.stand_in and best.reason.endswith("a stand-in")


@pytest.mark.parametrize(
    ("text", "outcome"), [("play the guitar", "not there"), ("drill", "not there"), ("foo bar", "not understood")]
)
def test_an_empty_answer_says_why_to_a_program_too(built, affordex, text, outcome):
    assert affordex("find", text, "--json", "--store", built).stdout.strip() == "[]"
    explained = json.loads(affordex("find", text, "--explain", "--store", built).stdout)
    assert (explained["outcome"], explained["matches"]) == (outcome, [])


def test_nonsense_gets_no_box_at_any_least_score(built):
    assert not find("foo bar", store=built, min_score=0, near_misses=True).matches


def test_a_least_score_gates_and_near_misses_come_last(built):
    best = find("spoon", store=built).matches[0]
    gated = find("spoon", store=built, min_score=min(best.score + 0.001, 1), near_misses=True)
    assert gated.outcome == "not there" and gated.matches[0].near_miss and gated.matches[0].box_id == best.box_id


def test_a_colour_is_measured_and_other_words_are_reported(built):
    assert "red" in find("the red motorcycle", store=built).matches[0].reason
    assert not find("the green motorcycle", store=built).matches
    answer = find("the cup behind the laptop", store=built)
    assert answer.unused == "behind the laptop" and "laptop" not in answer.matches[0].reason


def test_the_view_objects_says_what_each_box_is(built, rows):
    query = "select path, x, y, w, h, probability from objects where object = 'cup' order by probability desc"
    path, *box, probability = rows(built, query)[0]
    assert "coffee" in path and iou(np.float32(box), CUP) > 0.5 and probability > 0.5


def test_crops_are_embedded_for_the_best_boxes_only(built, rows):
    query = "select encoder, max(rank) from embeddings join boxes using (image_id, box_id) group by all order by 2"
    assert [most for _, most in rows(built, query)] == [12, 16, 40, 100]


def test_a_mark_acts_at_once_on_its_task_alone_until_it_is_undone(built, tmp_path):
    store = shutil.copytree(built, tmp_path / "store")
    gallery, before, other = Gallery(Store.open(store)), find("cup", store=store), find("drink coffee", store=store)
    cup, cat = before.matches[0], find("cat", store=store).matches[0]
    mark(gallery, "cup", cup.photo_id, cup.box_id, "wrong")
    mark(gallery, "cup", cat.photo_id, cat.box_id, "right")
    after = find("cup", store=store).matches
    assert after[0].box_id == cat.box_id and cup.box_id not in [match.box_id for match in after]
    assert find("drink coffee", store=store) == other
    finder = Finder(store=store)
    assert "marked right" in finder.see(pictures.chelsea()[4:, 6:], "rgb").find("cup")[0].reason
    assert not finder.see(pictures.coffee()[4:, 6:], "rgb").find("cup")
    for match in (cup, cat):
        mark(gallery, "cup", match.photo_id, match.box_id, None)
    assert find("cup", store=store) == before

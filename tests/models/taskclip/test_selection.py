import numpy as np
import pytest
from affordex.models.candidates import Candidates
from affordex.models.taskclip.samples import labels_found
from affordex.models.taskclip.selection import best_threshold, grouped


def boxes_of(counts, classes, confidence, boxes=None):
    boxes = np.ones((len(classes), 4)) if boxes is None else np.array(boxes, float)
    sizes, names = np.full((len(counts), 2), 100.0), ("", "cup", "fork")
    return Candidates(np.array(counts), sizes, boxes, np.array(classes), names, np.array(confidence))


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_has_the_best_geometric_mean_of_all(seed):
    random = np.random.default_rng(seed)
    scores = random.random(200).round(2)
    preferred = random.random(200) < scores**3

    def geometric_mean(threshold):
        return np.sqrt((scores[preferred] >= threshold).mean() * (scores[~preferred] < threshold).mean())

    assert geometric_mean(best_threshold(scores, preferred)) == pytest.approx(max(map(geometric_mean, scores)))


def test_boxes_of_one_kind_give_no_threshold():
    assert best_threshold(np.array([0.2, 0.7]), np.array([True, True])) is None
    assert best_threshold(np.array([0.2, 0.7]), np.array([False, False])) is None


def test_grouping_adds_sure_boxes_of_a_selected_class_in_the_same_photo():
    rows = [  # class, confidence, selected before, selected after
        *[(1, 0.9, True, True), (1, 0.81, False, True), (1, 0.8, False, False), (2, 0.99, False, False)],
        *[(1, 0.7, True, True), (1, 0.99, False, False)],
        *[(0, 0.9, True, True), (0, 0.9, False, False)],
    ]
    classes, confidence, before, after = map(list, zip(*rows, strict=True))
    assert grouped(boxes_of([4, 2, 0, 2], classes, confidence), np.array(before), 0.8).tolist() == after


def test_a_true_box_is_found_once_and_by_the_surest_box():
    true = boxes_of([1, 1], [1, 1], [1, 1], [[0, 0, 10, 10], [50, 50, 10, 10]])
    found = [[0, 0, 10, 10], [1, 0, 10, 10], [6, 0, 10, 10], [0, 0, 10, 10], [50, 50, 10, 11]]
    detected = boxes_of([3, 2], [1] * 5, [0.5, 0.9, 0.99, 0.9, 0.1], found)
    assert labels_found(detected, true).tolist() == [-1, 0, -1, -1, 1]

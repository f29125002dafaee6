import numpy as np
import torch
from affordex.domain.boxes import box_ids, clip, iou, suppress
from pycocotools import mask
from torchvision.ops import box_convert, nms

BOXES = np.random.default_rng(0).uniform(1, 100, (200, 4))


def test_iou_equals_pycocotools_with_crowds():
    crowds = np.arange(200) % 3 == 0
    np.testing.assert_array_equal(iou(BOXES[:, None], BOXES[None], crowds), mask.iou(BOXES, BOXES, crowds))


def test_suppression_equals_torchvision():
    scores = np.random.default_rng(1).random(200)
    theirs = nms(box_convert(torch.tensor(BOXES), "xywh", "xyxy"), torch.tensor(scores), 0.3)
    assert suppress(BOXES, scores, 0.3, 20).tolist() == theirs[:20].tolist()


def test_clipping_keeps_the_part_inside():
    assert clip(np.array([[-5.0, 10, 20, 100], [60, 0, 5, 5]]), 50, 40).tolist() == [[0, 10, 15, 30], [50, 0, 0, 5]]


def test_box_ids_differ_by_place_origin_and_rank_and_are_exact_in_json():
    ids = np.concatenate([box_ids(BOXES, "a"), box_ids(BOXES, "b"), box_ids(BOXES, "a", 1)])
    assert len(set(ids)) == 600
    assert ids.min() > 0
    assert ids.max() < 2**53

"""Detectors that learned from Pascal VOC or Darknet spell six of COCO's classes in another way."""

from dataclasses import replace

import numpy as np
from affordex.features.language.requests import bank_entries
from affordex.models.candidates import Candidates
from affordex.models.context.hypotheses import class_numbers
from affordex.models.zero_shot import ZeroShot

COCO = ("couch", "motorcycle", "airplane", "potted plant", "dining table", "tv")
VOC = ("sofa", "motorbike", "aeroplane", "pottedplant", "diningtable", "tvmonitor")
BOXES = np.tile(np.float32([0, 0, 50, 50]), (6, 1))
PHOTOS = Candidates(np.ones(6, int), np.full((6, 2), 100.0), BOXES, np.arange(6), COCO, np.ones(6, np.float32))


def test_they_score_as_cocos_classes_do():
    for place, entry in enumerate(bank_entries(COCO)):
        coco, voc = (ZeroShot([]).score(replace(PHOTOS, class_names=names), entry) for names in (COCO, VOC))
        assert np.array_equal(coco.score, voc.score) and voc.selected[place]


def test_a_model_that_learned_one_spelling_knows_the_other():
    assert class_numbers(replace(PHOTOS, class_names=VOC), COCO).tolist() == list(range(6))
    assert class_numbers(PHOTOS, VOC).tolist() == list(range(6))

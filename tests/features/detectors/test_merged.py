import numpy as np
from affordex.features.detectors import Detections
from affordex.features.detectors.merged import merge


def found(confidence, name, left=0):
    boxes = np.float32([[left + 20 * place, 0, 10, 10] for place in range(len(confidence))])
    return Detections(boxes, np.float32(confidence), [name] * len(confidence))


def test_a_sure_detector_does_not_crowd_out_an_unsure_one():
    merged = merge([found(np.linspace(0.2, 0.01, 100), None), found(np.linspace(1, 0.5, 100), "cup", 5000)], [0, 0])
    assert set(merged.classes[:2]) == {"cup", None} and merged.classes.count(None) > 30


def test_twins_and_boxes_under_their_detectors_own_least_confidence_go():
    merged = merge([found([0.2, 0.02, 0.0001], None), found([0.9, 0.04], "cup")], [0.001, 0.05])
    assert (list(merged.classes), merged.boxes[:, 0].tolist()) == (["cup", None], [0, 20])


def test_a_box_that_both_drew_leads_and_a_second_box_on_its_object_waits():
    boxes = np.float32([[0, 0, 10, 10], [100, 0, 10, 10], [102, 0, 10, 10], [200, 0, 10, 10]])
    proposals = Detections(boxes, np.float32([0.2, 0.18, 0.17, 0.1]), [None] * 4)
    assert merge([proposals, found([0.9], "cup", 100)], [0, 0]).boxes[:, 0].tolist() == [100, 0, 200, 102]

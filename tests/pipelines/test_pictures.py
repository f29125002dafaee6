from types import SimpleNamespace

import numpy as np
import pytest
from affordex.pipelines.output.pictures import draw_boxes
from PIL import Image


def ink(boxes):
    """The pixels at the soft edges of letters. Lines have none."""
    picture = Image.new("RGB", (400, 300), "white")
    draw_boxes(picture, [(SimpleNamespace(x=x, y=y, w=w, h=h), "1: 0.50") for x, y, w, h in boxes])
    brightness = np.asarray(picture).max(axis=2)
    return ((brightness > 30) & (brightness < 200)).sum()


@pytest.mark.parametrize("box", [(150, 100, 20, 20), (0, 0, 400, 300), (380, 200, 20, 100)])
def test_the_captions_of_boxes_in_one_place_all_stay_readable(box):
    assert ink([box] * 4) == pytest.approx(4 * ink([box]), rel=0.1)

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def photo_file(tmp_path):
    """A real photo that is wider than high, alone in its folder."""
    from affordex.features.images.samples import sample_photos

    path = tmp_path / "photos" / "coffee.png"
    path.parent.mkdir()
    Image.open(next(photo for photo in sample_photos() if photo.stem == "coffee")).save(path)
    return path


@pytest.fixture
def same_boxes():
    """Checks that each box found is one of the library's, with its confidence and class."""

    def check(found, corners, confidence, classes, pixels=0.05):
        assert len(found.boxes) >= 5
        ours = np.concatenate([found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]], axis=1)
        same = np.abs(ours[:, None] - np.asarray(corners)[None]).max(2) < pixels
        same &= np.abs(found.confidence[:, None] - np.asarray(confidence)[None]) < 1e-4
        same &= np.array(found.classes, object)[:, None] == np.array(classes, object)[None]
        assert same.any(1).all()
        assert same[:, np.argmax(confidence)].any()

    return check

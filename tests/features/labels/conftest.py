import json

import pytest
from PIL import Image


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or JSON under the test's folder, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def coco():
    """Two photos and two categories. The first photo has a hammer, and the second nothing."""
    return {
        "images": [
            {"id": 1, "file_name": "a.jpg", "width": 100, "height": 80},
            {"id": 2, "file_name": "b.jpg", "width": 100, "height": 80},
        ],
        "categories": [{"id": 1, "name": "Claw  Hammer"}, {"id": 2, "name": "saw"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 40]}],
    }


@pytest.fixture
def photo(tmp_path):
    """Saves a photo of 120 x 80 under the test's folder, and returns the path."""

    def draw(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (120, 80)).save(tmp_path / name)
        return tmp_path / name

    return draw

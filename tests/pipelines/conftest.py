import json

import pytest
from affordex.pipelines.build import build
from PIL import Image


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def quick_build(store):
    """A build with the cheapest real models."""
    return lambda photos=None, **options: build(photos, **{"store": store, "encoders": ["regions"], **options})


@pytest.fixture
def coco_file(tmp_path):
    """Writes COCO labels from {file name: [(category, box), ...]}, with the sizes of the files that are there."""

    def write(folder, boxes, name="labels.json"):
        names = sorted({category for its in boxes.values() for category, _ in its})
        images, annotations = [], []
        for id, (file, its) in enumerate(boxes.items(), 1):
            width, height = Image.open(folder / file).size if (folder / file).exists() else (600, 400)
            images.append({"id": id, "file_name": file, "width": width, "height": height})
            for category, box in its:
                number = len(annotations) + 1
                annotations.append(
                    {"id": number, "image_id": id, "category_id": names.index(category) + 1, "bbox": box}
                )
        categories = [{"id": id, "name": name} for id, name in enumerate(names, 1)]
        (tmp_path / name).write_text(
            json.dumps({"images": images, "annotations": annotations, "categories": categories})
        )
        return tmp_path / name

    return write

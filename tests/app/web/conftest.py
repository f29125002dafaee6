import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from affordex.features.images.samples import sample_photos
from affordex.pipelines.build import build
from affordex.pipelines.evaluate import import_predictions
from PIL import ExifTags, Image

from ...browsing import LEFT, RIGHT, browser, paint, serve, squares, tab  # noqa: F401

MARKUP = "<img src=x onerror=alert(1)>"
CUP, CAT, SPOON = [170, 15, 240, 285], [0, 0, 400, 300], [322, 65, 105, 262]
# photo, task, box, score. Of the cups, the first is right, the second repeats it, and the third is on nothing.
ROUGH = [(1, 1, CUP, 0.9), (1, 1, CUP, 0.8), (2, 1, [5, 5, 60, 60], 0.7), (2, 2, [0, 0, 200, 200], 0.6)]
PERFECT = [(1, 1, CUP, 0.9), (2, 2, CAT, 0.9), (1, 3, SPOON, 0.9)]


@dataclass(frozen=True)
class Built:
    store: Path
    photos: Path
    markup: str = MARKUP


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """`default` has a cup, a cat that is stored on its side and named in markup, and a broken file.

    `labelled` has the first two, with the runs `rough` and `perfect`.
    """
    folder = tmp_path_factory.mktemp("page")
    store, photos, samples = folder / "store", folder / "photos", {path.stem: path for path in sample_photos()}
    photos.mkdir()
    shutil.copy(samples["coffee"], photos)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(samples["chelsea"]).rotate(90, expand=True).save(photos / f"{MARKUP}.jpg", exif=exif, quality=95)
    (photos / "broken.jpg").write_text("no picture")
    build(photos, store=store, encoders=["regions"])

    images = [("coffee.png", 600, 400), (f"{MARKUP}.jpg", 451, 300)]
    labels = {
        "images": [{"id": id, "file_name": name, "width": w, "height": h} for id, (name, w, h) in enumerate(images, 1)],
        "categories": [{"id": id, "name": name} for id, name in enumerate(["cup", "cat", f"</script>{MARKUP}"], 1)],
        "annotations": [
            {"id": task, "image_id": photo, "category_id": task, "bbox": box} for photo, task, box, _ in PERFECT
        ],
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    build(photos, store=store, dataset="labelled", labels=folder / "labels.json", encoders=["regions"])
    for run, boxes in (("rough", ROUGH), ("perfect", PERFECT)):
        import_boxes(boxes, run, store, "labelled")
    return Built(store, photos)


def import_boxes(boxes, run, store, dataset="default"):
    results = [dict(zip(("image_id", "category_id", "bbox", "score"), row, strict=True)) for row in boxes]
    (file := store.with_name("results.json")).write_text(json.dumps(results))
    import_predictions(file, run=run, dataset=dataset, store=store, replace=True)


@pytest.fixture(name="import_boxes")
def importing():
    """Makes or replaces a run, from rows of photo, task, box and score."""
    return import_boxes


@pytest.fixture(scope="session")
def built_shelf(tmp_path_factory):
    """99 painted photos, whose labels name them by absolute paths. Tasks 1 to 3 want the left square, and 4 the right.

    The runs `weak`, `fair` and `good` find ever more of them, among boxes on the other square and on nothing.
    """
    folder, random = tmp_path_factory.mktemp("shelf"), np.random.default_rng(0)
    photos = paint(folder / "private", range(99))
    pairs = [(photo, task, RIGHT if task == 4 else LEFT) for photo in range(99) for task in range(1, 5)]
    labels = {
        "images": [{"id": n, "file_name": str(photos / f"{n:03}.png"), "width": 120, "height": 80} for n in range(99)],
        "categories": [{"id": id, "name": name} for id, name in enumerate(["cup", "mug", "bowl", "hammer"], 1)],
        "annotations": [
            {"id": id, "image_id": photo, "category_id": task, "bbox": box}
            for id, (photo, task, box) in enumerate(pairs, 1)
        ],
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    build(photos, store=folder / "store", labels=folder / "labels.json", **squares())
    for run, skill in (("weak", 0.5), ("fair", 0.7), ("good", 0.9)):
        boxes = [(*pair, random.uniform(skill / 2, 1)) for pair in pairs if random.random() < skill]
        for photo, task, box in pairs:
            wrong = (RIGHT if box == LEFT else LEFT, [50, 2, 15, 15])
            boxes += [(photo, task, place, random.random()) for place in wrong if random.random() > skill]
        import_boxes(boxes, run, folder / "store")
    return Built(folder / "store", photos)


@pytest.fixture
def shelf(built_shelf, tmp_path):
    return shutil.copytree(built_shelf.store, tmp_path / "shelf")


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built.store, tmp_path / "store")


@pytest.fixture
def api(serve, store):  # noqa: F811
    return serve(store)


@pytest.fixture
def visit(tab, api):  # noqa: F811
    """Opens an address of the test's server."""
    return lambda query="": tab.goto(f"{api.base_url}/{query}")


@pytest.fixture
def hold(tab):  # noqa: F811
    """Holds back the next request to a route, as a slow server does. What it returns waits for it, and gives it."""

    def start(route):
        held = []
        tab.route(re.compile(rf"/api/{route}(\?|$)"), lambda request: held.append(request), times=1)

        def arrived():
            while not held:
                tab.wait_for_timeout(10)
            return held[0]

        return arrived

    return start


@pytest.fixture
def drop(tab):  # noqa: F811
    """Drags files or folders from the disk onto the page."""

    def drag(*paths):
        devtools = tab.context.new_cdp_session(tab)
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 150, "y": 300, "data": data})

    return drag

"""Imports labels of COCO train2017's size without photos, beside pycocotools loading them. Both are whole processes."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from affordex.features.labels.coco_classes import COCO_CLASSES
from build_speed import peak_gigabytes
from timing import AFFORDEX, within

IMAGES, BOXES, POLYGON_NUMBERS = 120_000, 860_000, 48


def write_labels(path: Path) -> None:
    random = np.random.default_rng(0)
    images = [{"id": id, "file_name": f"{id:012}.jpg", "width": 640, "height": 480} for id in range(IMAGES)]
    categories = [{"id": id, "name": name} for id, name in COCO_CLASSES.items()]
    polygon = json.dumps([random.uniform(0, 480, POLYGON_NUMBERS).round(2).tolist()])
    columns = random.integers(IMAGES, size=BOXES), random.choice(list(COCO_CLASSES), BOXES)
    boxes = random.uniform(5, 200, (BOXES, 4)).round(2)
    with path.open("w") as file:
        file.write(json.dumps({"images": images, "categories": categories})[:-1] + ', "annotations": [')
        for id, (image, category, box) in enumerate(zip(*columns, boxes, strict=True)):
            file.write(
                f'{"," if id else ""}{{"id": {id}, "image_id": {image}, "category_id": {category}, "iscrowd": 0, '
                f'"bbox": {box.tolist()}, "area": {box[2] * box[3]:.2f}, "segmentation": {polygon}}}'
            )
        file.write("]}")


def measured(*command: object) -> tuple[float, float]:
    started = time.perf_counter()
    peak = peak_gigabytes(*command)
    return time.perf_counter() - started, peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        labels = Path(scratch, "labels.json")
        write_labels(labels)
        ours = measured(AFFORDEX, "build", "--labels", labels, "--store", Path(scratch, "store"))
        load = "import os, sys, pycocotools.coco as c; sys.stdout = None; c.COCO(sys.argv[1]); os._exit(0)"
        theirs = measured(sys.executable, "-c", load, labels)
        within("Import of 860,000 labels, time", ours[0], "pycocotools'", theirs[0])
        within("Import of 860,000 labels, memory", ours[1], "pycocotools'", theirs[1], "GB")
